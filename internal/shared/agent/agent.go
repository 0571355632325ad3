// Package agent holds what tethermux guesses about coding agents: how they are started, what their
// screens and titles mean, and which keys answer them. None of that is a public contract of theirs,
// so each agent has one Profile, which is tested on captures of the real program. What a profile does
// not recognise is reported as such. The package does no I/O.
package agent

import (
	"path"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/agentstate"
)

// Profile is what is known of one agent. A function that is nil stands for a signal that the agent does not give.
type Profile struct {
	// Name is what people call it.
	Name string
	// App is its name in its own reports of state.
	App string
	// Commands are the names of its program, and Folder is part of the path of one that has another name.
	Commands []string
	Folder   string

	// OwnsTitle reports whether a title is one that this agent sets.
	OwnsTitle func(title string) bool
	// State reads the state of an agent that does not report it. It returns "" if the screen does not tell.
	State func(Screen) agentstate.State
	// Dialog finds a dialog that waits for an answer, or the part of one that fits on the screen.
	Dialog func(Screen) (Dialog, bool)
	// Draft returns the text in the input box, and false if the screen shows no box that takes a prompt.
	Draft func(Screen) (string, bool)
	// Stash is the key that puts a draft aside, and brings it back into an empty box. CheckStash returns why it must
	// not be pressed, fit to show. Unless StaysStashed, the agent also brings the draft back after the next prompt.
	Stash        string
	CheckStash   func(Screen) error
	StaysStashed func(draft string) bool
	// DeafFor is how long a new dialog drops keys.
	DeafFor time.Duration
}

// ShowsBox reports whether a screen has an input box that takes a prompt.
func (p *Profile) ShowsBox(s Screen) bool {
	_, hasBox := p.Draft(s)
	return hasBox
}

func profiles() []*Profile { return []*Profile{&Claude, &Codex, &Gemini, &Opencode} }

func find(matches func(*Profile) bool) *Profile {
	all := profiles()
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// ByArgs returns the agent that a process with these arguments is, or nil.
func ByArgs(argv []string) *Profile {
	if len(argv) == 0 {
		return nil
	}
	program := argv[0]
	if name := path.Base(program); name == "node" || name == "bun" {
		script := slices.IndexFunc(argv[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
		program = argv[1+script]
	}
	return find(func(p *Profile) bool {
		return slices.Contains(p.Commands, path.Base(program)) || p.Folder != "" && strings.Contains(program, p.Folder)
	})
}

// BySigns returns the agent that reports under this name or sets this title, or nil.
func BySigns(app, title string) *Profile {
	return find(func(p *Profile) bool {
		if app != "" {
			return app == p.App
		}
		return p.OwnsTitle != nil && p.OwnsTitle(title)
	})
}

// IsInteractiveShell reports whether a process with these arguments is a shell that reads its commands from the terminal.
func IsInteractiveShell(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	shells := []string{"sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu"}
	if !slices.Contains(shells, strings.TrimPrefix(path.Base(argv[0]), "-")) {
		return false
	}
	for i := 1; i < len(argv); i++ {
		switch word := argv[i]; {
		case word == "--rcfile", word == "--init-file", word == "--init-command":
			i++
		case !strings.HasPrefix(word, "-"):
			return false // a script, or the text of -c
		}
	}
	return true
}
