package forward

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

const (
	listTimeout = 5 * time.Second
	// maxList holds over ten thousand listeners.
	maxList = 1 << 20
)

// Listeners asks the host what its panes listen on. The text in the answer is safe to print.
func Listeners(mux *wire.Mux) ([]wire.Listener, error) {
	stream, err := wire.OpenStream(mux, wire.FeatureListeners, struct{}{})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	late := time.AfterFunc(listTimeout, func() { _ = stream.Close() })
	answer, err := io.ReadAll(io.LimitReader(stream, maxList+1))
	if !late.Stop() {
		return nil, errors.New("the host gave no answer within " + listTimeout.String())
	}
	if err != nil {
		return nil, err
	}
	listeners, err := wire.ParseFar[[]wire.Listener](wire.Frame{Kind: wire.KindStreamData, Payload: answer}, maxList)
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
