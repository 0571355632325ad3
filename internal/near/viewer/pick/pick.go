// Package pick chooses the viewer for the terminal that tethermux was started in.
package pick

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/command"
	"tethermux/internal/near/viewer/herdr"
	"tethermux/internal/near/viewer/kitty"
	"tethermux/internal/near/viewer/tmux"
	"tethermux/internal/near/viewer/wezterm"
	"tethermux/internal/near/viewer/zellij"
	"tethermux/internal/shared/fault"
)

// probeTimeout bounds the one question that a multiplexer is asked before the workspace starts.
const probeTimeout = 3 * time.Second

// Options are what the user asked for, and where.
type Options struct {
	// Kind is auto (or ""), tmux, iterm2, herdr, zellij, kitty, wezterm, command, plain or none.
	Kind string
	// Command is the opener of the kind "command".
	Command []string
	// Terminal is the proxy's terminal (os.Stdin, not /dev/tty), or nil if it has none.
	Terminal *os.File
	// Dir is a private directory with a short path, for the socket of a private tmux.
	Dir string
	// Name is the workspace's.
	Name string
	// Prefix names the key that starts a command, for the viewers that show it.
	Prefix string
}

// Choice has no Backend for the kinds plain and none.
type Choice struct {
	Backend viewer.Backend
	Plain   bool
	// Description says which viewer it is, for a person.
	Description string
	// Clients lists the terminals outside the tmux that the panes are in. It is nil if there is no tmux.
	Clients func(context.Context) []tmux.Client
}

// Choose starts nothing and changes nothing. It fails only for a kind that was asked for by name.
func Choose(ctx context.Context, o Options) (Choice, error) {
	choice, err := choose(ctx, o)
	if backend, ok := choice.Backend.(interface{ NamePrefix(name string) }); ok && o.Prefix != "" {
		backend.NamePrefix(o.Prefix)
	}
	program, missing := findTmux()
	if private, ok := choice.Backend.(*tmux.Private); ok {
		choice.Clients = private.Clients
	} else if missing == nil && os.Getenv("TMUX") != "" {
		// The plain viewer and the others may be inside a tmux too.
		choice.Clients = func(ctx context.Context) []tmux.Client {
			return tmux.Clients(ctx, program, tmuxSocket(), os.Getenv("TMUX_PANE"))
		}
	}
	return choice, err
}

// tmuxSocket reads $TMUX, which is "socket,pid,session". The path may hold commas.
func tmuxSocket() string {
	fields := strings.Split(os.Getenv("TMUX"), ",")
	return strings.Join(fields[:max(len(fields)-2, 1)], ",")
}

func choose(ctx context.Context, o Options) (Choice, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch o.Kind {
	case "", "auto":
		choice := auto(ctx, o)
		if os.Getenv("TERM_PROGRAM") == "iTerm.app" && os.Getenv("TMUX") == "" {
			choice.Description += "; `--viewer iterm2` would give iTerm2's own panes"
		}
		return choice, nil
	case "iterm2":
		if os.Getenv("TMUX") != "" {
			return Choice{}, fault.New("use --viewer tmux: if that tmux is attached with -CC, its panes are iTerm2's already", "the iterm2 viewer cannot run inside tmux")
		}
		return private(o, tmux.NewControl, "iTerm2's own panes, from a private tmux in control mode")
	case "none":
		return Choice{Description: "none: the lead alone"}, nil
	case "plain":
		if o.Terminal == nil {
			return Choice{}, needsTerminal("the plain viewer")
		}
		return Choice{Plain: true, Description: "plain: one pane at a time"}, nil
	case "command":
		backend, err := command.New(o.Command)
		if err != nil {
			return Choice{}, err
		}
		return Choice{Backend: backend, Description: "command: " + o.Command[0]}, nil
	case "tmux":
		if os.Getenv("TMUX") == "" {
			return private(o, tmux.NewPrivate, "a private tmux")
		}
	}
	for _, m := range multiplexers {
		if m.kind == o.Kind {
			return m.attach(ctx)
		}
	}
	return Choice{}, fault.New("use auto, tmux, iterm2, herdr, zellij, kitty, wezterm, command, plain or none", "there is no viewer %q", o.Kind)
}

func auto(ctx context.Context, o Options) Choice {
	if o.Terminal == nil {
		return Choice{Description: "none, since there is no terminal"}
	}
	choice, passedOver := innermost(ctx, o.Terminal)
	if choice.Backend != nil {
		return choice
	}
	choice, err := private(o, tmux.NewPrivate, "a private tmux")
	if err != nil {
		choice = Choice{Plain: true, Description: fmt.Sprintf("plain: one pane at a time (%v)", err)}
	}
	if passedOver != nil {
		choice.Description += fmt.Sprintf("; %v: %s", passedOver, fault.Hint(passedOver))
	}
	return choice
}

func needsTerminal(what string) error {
	return fault.New("run it in a terminal, or use --viewer none", "%s needs a terminal", what)
}

func findTmux() (string, error) {
	program, err := exec.LookPath("tmux")
	if err != nil {
		return "", fault.New("install tmux, or use --viewer plain", "tmux is not installed")
	}
	return program, nil
}

func private(o Options, create func(program, socket, name string, terminal *os.File) *tmux.Private, description string) (Choice, error) {
	program, err := findTmux()
	if err != nil {
		return Choice{}, err
	}
	if o.Terminal == nil {
		return Choice{}, needsTerminal("a private tmux")
	}
	if name := os.Getenv("TERM"); name == "" || name == "dumb" {
		return Choice{}, fault.New("set TERM, or use --viewer plain", "tmux cannot draw on TERM=%q", name)
	}
	socket := filepath.Join(o.Dir, fmt.Sprintf("view-%d", os.Getpid()))
	return Choice{Backend: create(program, socket, o.Name, o.Terminal), Description: description + ", started with the second pane"}, nil
}

func attachTmux(ctx context.Context) (Choice, error) {
	program, err := findTmux()
	if err != nil {
		return Choice{}, err
	}
	backend, err := tmux.Attach(ctx, program, tmuxSocket(), os.Getenv("TMUX_PANE"))
	if err != nil {
		return Choice{}, fault.New("unset TMUX to get a private tmux", "cannot use the tmux in $TMUX: %w", err)
	}
	return Choice{Backend: backend, Description: "the enclosing tmux " + backend.Server().Version}, nil
}

func attachZellij(ctx context.Context) (Choice, error) {
	backend, err := zellij.Attach(ctx, os.Getenv("ZELLIJ_SESSION_NAME"), os.Getenv("ZELLIJ_PANE_ID"))
	if err != nil {
		return Choice{}, err
	}
	return Choice{Backend: backend, Description: "the enclosing Zellij " + backend.Version()}, nil
}

func attachHerdr(ctx context.Context) (Choice, error) {
	backend, err := herdr.Attach(ctx, herdr.Socket(os.Getenv), os.Getenv("HERDR_PANE_ID"))
	if err != nil {
		return Choice{}, err
	}
	return Choice{Backend: backend, Description: "the enclosing herdr " + backend.Version()}, nil
}

func attachKitty(ctx context.Context) (Choice, error) {
	backend, err := kitty.Attach(ctx, os.Getenv("KITTY_LISTEN_ON"), os.Getenv("KITTY_WINDOW_ID"))
	if err != nil {
		return Choice{}, err
	}
	return Choice{Backend: backend, Description: "the enclosing kitty"}, nil
}

func attachWezTerm(ctx context.Context) (Choice, error) {
	backend, err := wezterm.Attach(ctx, os.Getenv("WEZTERM_PANE"))
	if err != nil {
		return Choice{}, err
	}
	return Choice{Backend: backend, Description: "the enclosing WezTerm"}, nil
}
