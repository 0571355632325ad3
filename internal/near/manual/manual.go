// Package manual derives the man page and the shell completions from the command line's grammar.
package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const lastSections = `.SH KEYS
Ctrl-] d detaches, Ctrl-] n and p go to the next and the previous pane, and Ctrl-] ? lists all the keys.
.SH EXIT STATUS
That of the lead, once the workspace has ended; 0 after a detach; 255 if the host cannot be reached;
124 after --timeout; 3 for a gap in the audit log; 2 for a wrong command line; 1 for any other error.
.SH FILES
.TP
~/.config/tethermux/config.toml
Policy, audit, viewer and agent settings.
.TP
~/.local/state/tethermux/NAME/
How to reach a workspace, and its audit log.
`

func commands(app *kong.Application) []*kong.Node {
	return slices.DeleteFunc(slices.Clone(app.Children), func(command *kong.Node) bool { return command.Hidden })
}

// Page returns the man page, in roff.
func Page(app *kong.Application, version string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", "", "\n\n", "\n.PP\n").Replace
	summary, rest, _ := strings.Cut(app.Help, "\n")
	// Indented lines are examples, which must not be filled.
	description := regexp.MustCompile(`(?m)(^  .*\n?)+`).ReplaceAllString(escape(strings.TrimSpace(rest)), ".nf\n$0\n.fi")
	var page strings.Builder
	fmt.Fprintf(&page, ".TH TETHERMUX 1 \"\" \"tethermux %s\"\n.SH NAME\ntethermux \\- %s\n", version, escape(summary))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B tethermux\nCOMMAND [flags] [\\-\\- WORDS...]\n.SH DESCRIPTION\n%s\n.SH COMMANDS\n", description)
	for _, command := range commands(app) {
		fmt.Fprintf(&page, ".SS tethermux %s\n%s\n", escape(command.Summary()), escape(strings.TrimSpace(command.Help+" "+command.Detail)))
		for _, argument := range command.Positional {
			fmt.Fprintf(&page, ".TP\n\\fI%s\\fR\n%s\n", escape(argument.Name), escape(argument.Help))
		}
		for _, flag := range command.Flags {
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", escape(flag.String()), escape(flag.Help))
		}
	}
	return page.String() + lastSections
}
