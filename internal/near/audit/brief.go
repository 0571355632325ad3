package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

const (
	whoWidth = 12
	// maxRunning bounds the calls that wait to be shown with their outcome.
	maxRunning = 256
	// runningDelay is how long a followed call may run before it gets a line of its own.
	runningDelay = 3 * time.Second
	// longCall is the length from which a call's duration is shown.
	longCall = 10 * time.Second
)

// briefTimeline is the timeline for a person: who did what, by name, without links, views and layout.
// A tool call is shown once, when it ends.
type briefTimeline struct {
	*timeline
	names   *names
	running []datedRecord
	// last is the latest decision of the user's.
	last Record
}

func (s *briefTimeline) write(d datedRecord) error {
	r := &d.Record
	same := func(call datedRecord) bool {
		return call.dir == d.dir && call.SurfaceID == r.SurfaceID && call.RequestID == r.RequestID
	}
	var took time.Duration
	switch {
	case r.Event == Tool && r.What == Called:
		s.running = append(s.running, d)
		s.showRunning(func(datedRecord) bool { return len(s.running) > maxRunning })
		return s.err()
	case r.Event == Tool:
		if i := slices.IndexFunc(s.running, same); i >= 0 {
			took = d.happened.Sub(s.running[i].happened)
			s.running = slices.Delete(s.running, i, i+1)
		}
	case r.What == Gone, r.What == Ended:
		s.showRunning(func(call datedRecord) bool { return call.dir == d.dir })
	}
	if r.Event == Decision && r.Caller == User {
		s.last = *r
	}
	if who, what, detail := s.tell(r); what != "" {
		if took >= longCall {
			detail = "[" + took.Round(time.Second).String() + "] " + detail
		}
		s.line(&d, who, what, detail)
	}
	return s.err()
}

// showRunning gives a line to the calls that have no outcome yet, and are due.
func (s *briefTimeline) showRunning(due func(datedRecord) bool) {
	for i := 0; i < len(s.running); {
		call := s.running[i]
		if !due(call) {
			i++
			continue
		}
		s.running = slices.Delete(s.running, i, i+1)
		who, what, detail := s.tell(&call.Record)
		s.line(&call, who, what, detail)
	}
}

func (s *briefTimeline) line(d *datedRecord, who, what, detail string) {
	r := &d.Record
	if r.Count > 1 {
		detail = fmt.Sprintf("[%d times] %s", r.Count, detail)
	}
	if r.Flag != "" {
		detail = "[flagged: " + r.Flag + "] " + detail
	}
	cells := func(when, name, who, what string, word, rest colour) []cell {
		return []cell{{when, s.timeWidth, dim}, {name, s.nameWidth, rest}, {who, whoWidth, rest}, {what, wordWidth, word}}
	}
	when, first := s.begin(d.happened)
	if first {
		s.row(cells("TIME", "NAME", "WHO", "WHAT", dim, dim), dim, "DETAIL")
	}
	s.row(cells(when, d.name(), who, what, colourOf(r), plain), plain, strings.TrimSpace(detail))
}

// tell words a record. what is empty for one that is left to --all.
func (s *briefTimeline) tell(r *Record) (who, what, detail string) {
	pane := s.names.show(r, r.SurfaceID)
	caller := s.caller(r)
	switch {
	case r.Event == Tool:
		return cmp.Or(r.Agent, pane), r.What, callText(r)
	case r.What == Answered && r.Caller != "":
		return caller, Answered, fmt.Sprintf("%s to %s", cmp.Or(r.Decision, "something"), pane)
	case r.Event == Decision && r.Decision == Deny:
		return caller, "denied", strings.TrimSpace(verb(r.Method)+" "+pane) + ": " + r.Detail + " " + requestText(r)
	case r.Event == Decision:
		what, detail = s.request(r, pane)
		return caller, what, detail
	}
	who = cmp.Or(pane, caller)
	switch r.What {
	case Prompt:
		return who, "asks", strings.TrimPrefix(r.Detail, "(permission) ")
	case TurnEnded:
		return who, "turn ended", r.Detail
	case APIError:
		return who, "API error", r.Detail
	case NewPolicy:
		return "you", NewPolicy, r.Detail
	case Killed: // The user's order has its own line. Without one, a signal on the host did it.
		if s.last.Caller == User && s.last.SurfaceID == r.SurfaceID && s.last.Method == MethodKill {
			return "", "", ""
		}
	case Ended:
		who = "workspace"
	case Connect:
		if r.Detail == Created {
			return "you", "started", "the workspace on " + r.Host
		}
	}
	// The end of a shell command or of a pane's placeholder matters only if it failed.
	routine := r.What == Exited && r.RequestID != "" && r.Status != nil && *r.Status == 0 ||
		slices.Contains([]string{Started, Closed, Confirmed, Superseded, Answered}, r.What) || r.Event == Lifecycle && r.What != Quarantine && r.What != torn
	if routine && r.Flag == "" {
		return "", "", ""
	}
	return who, r.What, facts(r)
}

func (s *briefTimeline) caller(r *Record) string {
	switch {
	case r.Caller == User:
		return "you"
	case strings.HasPrefix(r.Caller, "%"):
		return s.names.show(r, r.Caller)
	}
	return cmp.Or(r.Caller, "host")
}

// request words what was allowed.
func (s *briefTimeline) request(r *Record, pane string) (what, detail string) {
	command := commandText(launchOf(r).Command)
	switch r.Method {
	case relay.MethodSplit, relay.MethodCreate, relay.MethodRespawn:
		if startedAgent(r) != "" {
			return "started", pane
		}
		// Claude Code holds a teammate's pane with `cat` until the teammate starts.
		if command != "cat" || !s.names.of[paneKey{r.WorkspaceID, r.SurfaceID}].agent || r.Flag != "" {
			return "started", pane + ": " + cmp.Or(command, "a shell")
		}
		return "", ""
	case MethodKill:
		return Killed, cmp.Or(pane, "the workspace")
	case relay.MethodClose:
		return "closed", pane
	case relay.MethodRunShell:
		return "ran", cmp.Or(command, requestText(r))
	case relay.MethodSendText:
		if r.Caller == User && slices.Index(r.Argv, "answer") == 0 { // Its outcome, answered or failed, says more.
			return "", ""
		}
		var typed relay.SendText
		_ = json.Unmarshal(r.RawParams, &typed) // The log itself encoded these parameters.
		return "typed", "to " + pane + ": " + cmp.Or(strings.TrimSuffix(typed.Text, "\r"), requestText(r))
	}
	if r.Method.Known() && r.Method.Kind() != relay.Gated && r.Flag == "" {
		return "", ""
	}
	return cmp.Or(verb(r.Method), Allow), strings.TrimSpace(pane + " " + facts(r))
}

// verb leaves out a method's prefix, such as "surface", which means nothing to a reader.
func verb(method relay.Method) string {
	_, name, _ := strings.Cut(string(method), ".")
	return cmp.Or(name, string(method))
}

func commandText(command []string) string {
	if len(command) == 1 {
		return command[0]
	}
	return fault.ShellWords(command)
}
