// Package asking is the part of `answer` that is the same on the user's machine and on the host: it shows a workspace's open prompts, and asks.
package asking

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// Workspace is where prompts are answered.
type Workspace struct {
	Describe func() (wire.Status, error)
	Answer   func(wire.AnswerRequest) error
}

// Choice spells out a choice as a person may type it.
func Choice(typed string) string {
	switch choice := strings.ToLower(strings.TrimSpace(typed)); choice {
	case "y":
		return agent.Yes
	case "n":
		return agent.No
	default:
		return choice
	}
}

// open returns the panes that ask, with texts that are fit to show. Those that can be answered now come first.
func (w Workspace) open() (panes []wire.Pane, err error) {
	status, err := w.Describe()
	for _, p := range status.Panes {
		p.Agent = p.Agent.Clean()
		if p.Agent.Prompt != nil {
			panes = append(panes, p)
		}
	}
	slices.SortStableFunc(panes, func(a, b wire.Pane) int {
		return cmp.Or(min(len(b.Agent.Prompt.Choices), 1)-min(len(a.Agent.Prompt.Choices), 1), cmp.Compare(a.Agent.Since, b.Agent.Since))
	})
	return panes, err
}

// Wants words what a pane's prompt is for, to follow the pane's name.
func Wants(kind agentstate.Kind, prompt *agentstate.Prompt) string {
	if kind == agentstate.Permission && prompt.Tool != "" {
		return "wants to use " + prompt.Tool
	}
	return "asks"
}

// NoChoices stands in for the choices of a prompt that has none.
const NoChoices = "Its dialog is behind another, or is not recognised."

// show prints a prompt. Every line of the agent's has a bar before it, so that none can pass for a choice or another prompt.
func show(out io.Writer, p wire.Pane) error {
	prompt := p.Agent.Prompt
	name := p.ID.String()
	if p.IsLead() {
		name = wire.LeadName
	}
	var text strings.Builder
	fmt.Fprintf(&text, "prompt %s\n%s %s\n", prompt.ID, cmp.Or(fault.Short(p.Name), name), Wants(p.Agent.Kind, prompt))
	for line := range strings.Lines(strings.TrimRight(cmp.Or(prompt.Input, p.Agent.Message)+"\n\n"+prompt.Detail, "\n") + "\n") {
		text.WriteString("  │ " + line)
	}
	for i, label := range prompt.Choices {
		fmt.Fprintf(&text, "  %d. %s\n", i+1, label)
	}
	if len(prompt.Choices) == 0 {
		text.WriteString("  " + NoChoices + "\n")
	}
	_, err := fmt.Fprintln(out, text.String())
	return err
}

// Run prints each open prompt. If in is not nil, it reads an answer to each from there and gives
// it, until none is left. It says so on notes if there is none at all.
func (w Workspace) Run(in io.Reader, out, notes io.Writer) error {
	panes, err := w.open()
	switch {
	case err != nil:
		return err
	case len(panes) == 0:
		_, err := fmt.Fprintln(notes, "No agent is waiting for an answer.")
		return err
	case in != nil:
		return w.ask(bufio.NewScanner(in), out, panes)
	}
	for _, p := range panes {
		err = cmp.Or(err, show(out, p))
	}
	return err
}

// ask looks at the workspace again after each answer, which can bring up another prompt.
func (w Workspace) ask(in *bufio.Scanner, out io.Writer, panes []wire.Pane) (failed error) {
	var skipped []string
	for len(panes) > 0 {
		prompt := panes[0].Agent.Prompt
		if err := show(out, panes[0]); err != nil {
			return err
		}
		var choice, text string
		if len(prompt.Choices) > 0 {
			fmt.Fprint(out, "y, n or a number, then any text; Enter skips: ")
			if !in.Scan() {
				fmt.Fprintln(out)
				return failed
			}
			choice, text, _ = strings.Cut(strings.TrimSpace(in.Text()), " ")
		}
		if choice == "" {
			skipped = append(skipped, prompt.ID)
		} else if err := w.Answer(wire.AnswerRequest{Prompt: prompt.ID, Choice: Choice(choice), Text: text}); err != nil {
			fmt.Fprintln(out, fault.Text(err.Error()))
			failed = errors.New("the last answer was not taken")
		} else {
			failed = nil
		}
		fmt.Fprintln(out)
		var err error
		panes, err = w.open()
		if err != nil {
			return err
		}
		panes = slices.DeleteFunc(panes, func(p wire.Pane) bool { return slices.Contains(skipped, p.Agent.Prompt.ID) })
	}
	return failed
}
