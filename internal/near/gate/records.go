package gate

import (
	"bytes"
	"cmp"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

func decision(record audit.Record, request relay.Request, plan planner.Plan, denial *relay.Error, by string) audit.Record {
	record.Event = audit.Decision
	record.DecidedBy = by
	record.RequestID = request.ID
	record.Method = request.Method
	record.SurfaceID = request.Surface.String()
	record.Params = request.Params
	if denial != nil {
		record.Decision = audit.Deny
		record.Code = denial.Code
		record.Detail = denial.Message
		return record
	}
	record.Decision = audit.Allow
	record.Bridge = plan.Bridge.Argv()
	if ledger.Opens(request.Method) && plan.Surface > relay.Lead {
		record.SurfaceID = plan.Surface.String()
	}
	return record
}

// superseding turns the record of a request's second decision into an outcome if it agrees with
// the first, so that the request is in the log once.
func superseding(record audit.Record, lost sentVerdict) audit.Record {
	now := verdictOf(record)
	if lost.allowed != now.allowed || now.allowed && (lost.method != now.method || lost.surface != now.surface) {
		record.Supersedes = lost.number
		record.Flag = "it differs from an earlier decision, which never reached the host"
		return record
	}
	record.Event = audit.Outcome
	record.What = audit.Superseded
	record.Supersedes = lost.number
	record.Decision, record.Code, record.Bridge = "", "", nil
	// Another request must not pass as the lost one, and so stay off the record. Redaction alone also makes them differ.
	if now.params == lost.params {
		record.Argv, record.Params = nil, nil
	}
	return record
}

// weight is about the memory that an entry's record takes. Each word of a request costs more than its bytes.
func weight(e wire.Entry) int {
	n := len(e.Line) + len(e.Detail) + len(e.RequestID) + len(e.Method) + len(e.What) + 32*bytes.Count(e.Line, []byte(`",`))
	for _, word := range e.Argv {
		n += len(word) + 16
	}
	if e.Denial != nil {
		n += len(e.Denial.Code) + len(e.Denial.Message)
	}
	return n
}

// ExitStatus keeps a far status from reading as success once it is cut to a byte.
func ExitStatus(status *int) int {
	if status == nil || *status < 0 || *status > 255 {
		return 1
	}
	return *status
}

// relayed describes a request whose verdict another proxy gave, as on another computer. The welcome has the pane that it opened.
func relayed(record audit.Record, e wire.Entry) audit.Record {
	record = decision(record, relay.Decode(e.Line), planner.Plan{Surface: e.Next}, e.Denial, audit.ByHost)
	record.Detail = cmp.Or(record.Detail, "the host says that an earlier connection allowed it")
	return record
}
