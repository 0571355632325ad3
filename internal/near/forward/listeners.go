package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Listeners asks the host what its panes listen on. The text in the answer is safe to print.
func (s *Set) Listeners(ctx context.Context) ([]wire.Listener, error) {
	conn, err := s.options.Conn()
	if err != nil {
		return nil, err
	}
	return Listeners(ctx, conn)
}

// Listeners asks on any connection to a daemon.
func Listeners(ctx context.Context, conn *link.Conn) ([]wire.Listener, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, wire.AnswerTimeout, errors.New("the host gave no answer within "+wire.AnswerTimeout.String()))
	defer cancel()
	listeners, err := wire.ListListeners.Call(ctx, conn, link.Empty{})
	for i, l := range listeners {
		listeners[i].Host = fault.Short(l.Host)
		listeners[i].Command = fault.Short(l.Command)
	}
	return listeners, err
}

// WriteTable prints the list of `tethermux forward NAME`.
func WriteTable(w io.Writer, ports wire.Ports) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(ports.Forwards) == 0 {
		fmt.Fprintln(table, "No port is forwarded.")
	} else {
		fmt.Fprintln(table, "Forwards:")
	}
	for _, f := range ports.Forwards {
		fmt.Fprintf(table, "  %s\n", f)
	}
	switch {
	case ports.Error != "":
		fmt.Fprintf(table, "What the panes listen on is not known: %s.\n", ports.Error)
	case len(ports.Listeners) == 0:
		fmt.Fprintln(table, "No pane listens on a port.")
	default:
		fmt.Fprintln(table, "The panes listen on:")
	}
	for _, l := range ports.Listeners {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", l.Address, cmp.Or(l.Pane.String(), "no pane"), l.Command)
	}
	return table.Flush()
}
