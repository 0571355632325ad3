// Package doctor examines this machine, and a host, for whatever would stop a workspace.
package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// Options say what to examine.
type Options struct {
	// Target is the host. With no Kind, only this machine is examined.
	Target transport.Target
	// Console is for the login's prompts, and may be nil.
	Console transport.Console
	// ConfigFile and Viewer are the flags --config and --viewer, or empty.
	ConfigFile string
	Viewer     string
	// Alert sends a test alert by each route. TerminalName and Pass are then as in notify.Options.
	Alert        bool
	TerminalName func() string
	Pass         func(sequence string) bool
}

// Run writes one line for each check, and reports whether none failed. A warning is no failure.
// It installs the host binary as a connection would, but starts no workspace.
func Run(ctx context.Context, w io.Writer, o Options) bool {
	r := report{w: w}
	r.heading("this machine")
	r.add(nearChecks(ctx, o)...)
	if o.Alert {
		r.add(sendAlert(ctx, o))
	}
	if o.Target.Kind != "" {
		r.heading("host " + o.Target.Host())
		checkHost(ctx, &r, o)
	}
	return !r.failed
}

// report prints checks as they come, since a login may prompt between two of them.
type report struct {
	w      io.Writer
	failed bool
}

func (r *report) heading(text string) { fmt.Fprintln(r.w, clean(text)) }

func (r *report) add(checks ...wire.Check) {
	for _, check := range checks {
		verdict := "ok"
		switch check.Level {
		case wire.CheckOK:
		case wire.CheckWarn:
			verdict = "warn"
		default:
			verdict = "FAIL"
			r.failed = true
		}
		line := fmt.Sprintf("  %-4s  %-13s  %s", verdict, clean(check.Name), clean(check.Detail))
		if check.Fix != "" {
			line += "; fix: " + clean(check.Fix)
		}
		fmt.Fprintln(r.w, line)
	}
}

// clean keeps what a host says to one line of plain text.
func clean(text string) string {
	const limit = 1000
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return fault.Text(text)
}

func passed(name, detail string) wire.Check { return wire.Check{Name: name, Detail: detail} }

func warned(name, detail, fix string) wire.Check {
	return wire.Check{Name: name, Level: wire.CheckWarn, Detail: detail, Fix: fix}
}

func failed(name string, err error) wire.Check {
	return wire.Check{Name: name, Level: wire.CheckFail, Detail: err.Error(), Fix: fault.Hint(err)}
}
