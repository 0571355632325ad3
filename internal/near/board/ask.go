package board

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/fault"
)

// Answer is the user's answer to a prompt of a workspace's.
type Answer struct {
	Workspace, Prompt string
	// Choice is yes, no or an option's number, and Text a reason or a free answer.
	Choice, Text string
}

// Dialogs shows a workspace's open prompts one below the other.
type Dialogs struct {
	Out io.Writer
	// Width is 0 for a pipe.
	Width  int
	Colour bool
}

// asking returns the rows that have a prompt. Those that can be answered now come first.
func asking(w listing.Workspace) []row {
	return slices.DeleteFunc(rowsOf([]listing.Workspace{w}), func(r row) bool { return r.prompt == nil })
}

func (d Dialogs) write(r row) error {
	t := table{width: d.Width, colour: d.Colour}
	shown := t.dialog(r)
	lines := slices.Concat([]string{t.paint(faint, "prompt "+r.prompt.ID)}, shown.head, shown.body, []string{""}, shown.choices, []string{"", ""})
	_, err := io.WriteString(d.Out, strings.Join(lines, "\n"))
	return err
}

// List prints each open prompt, and returns how many there are.
func (d Dialogs) List(w listing.Workspace) (int, error) {
	rows := asking(w)
	for _, r := range rows {
		if err := d.write(r); err != nil {
			return 0, err
		}
	}
	return len(rows), nil
}

// Ask shows each open prompt, reads the user's answer from in and gives it, until none is left. It calls look
// before each, since an answer can bring up another. It returns how many it showed, and the answers that failed.
func (d Dialogs) Ask(in io.Reader, look func() (listing.Workspace, error), give func(Answer) error) (shown int, failed error) {
	lines := bufio.NewScanner(in)
	var passed []string
	for {
		w, err := look()
		rows := slices.DeleteFunc(asking(w), func(r row) bool { return slices.Contains(passed, r.prompt.ID) })
		if err != nil || len(rows) == 0 {
			return shown, errors.Join(failed, err)
		}
		r := rows[0]
		shown++
		if err := d.write(r); err != nil {
			return shown, err
		}
		if len(r.prompt.Choices) == 0 {
			passed = append(passed, r.prompt.ID)
			continue
		}
		fmt.Fprint(d.Out, "y, n or a number, then any text; Enter skips: ")
		if !lines.Scan() {
			fmt.Fprintln(d.Out)
			return shown, failed
		}
		choice, text, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		if choice == "" {
			passed = append(passed, r.prompt.ID)
			continue
		}
		failed = nil
		if err := give(Answer{r.Workspace, r.prompt.ID, Choice(choice), text}); err != nil {
			fmt.Fprintln(d.Out, fault.Text(err.Error()))
			failed = fmt.Errorf("prompt %s was not answered", r.prompt.ID)
		}
		fmt.Fprintln(d.Out)
	}
}

// Choice spells out a choice as a person may type it.
func Choice(typed string) string {
	switch choice := strings.ToLower(typed); choice {
	case "y":
		return agent.Yes
	case "n":
		return agent.No
	default:
		return choice
	}
}
