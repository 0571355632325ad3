package tmux

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Client is a terminal that is attached to tmux.
type Client struct {
	TTY string
	// Name is what the terminal calls itself, or else its TERM. It is "" for the proxy's own terminal.
	Name string
	// Control is set for a terminal in control mode, to which only tmux may write.
	Control bool
}

// Clients lists the terminals of the session that has the pane home, the last used first. With
// none there, the user may be looking at another session, so it lists the last used of any.
func Clients(ctx context.Context, program, socket, home string) []Client {
	const format = "#{client_activity}\t#{client_tty}\t#{client_control_mode}\t#{client_termname}\t#{client_termtype}"
	v := newViewer(program, socket)
	// A tmux that fails has no client that can be reached.
	out, _ := v.run(ctx, command{"list-clients", "-t", home, "-F", format})
	if out != "" {
		return parseClients(out)
	}
	out, _ = v.run(ctx, command{"list-clients", "-F", format})
	others := slices.DeleteFunc(parseClients(out), func(c Client) bool { return c.Control })
	return others[:min(len(others), 1)]
}

func parseClients(out string) (clients []Client) {
	for _, line := range slices.Backward(slices.Sorted(strings.Lines(out))) {
		if f := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(f) == 5 && f[1] != "" {
			clients = append(clients, Client{TTY: f[1], Control: f[2] == "1", Name: cmp.Or(f[4], f[3])})
		}
	}
	return clients
}

// Clients lists the terminal while Enter has it. tmux would know of it only some time later.
func (p *Private) Clients(context.Context) []Client {
	if !p.hasTerminal.Load() {
		return nil
	}
	return []Client{{TTY: p.terminal.Name(), Control: p.inner.control}}
}
