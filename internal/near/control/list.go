package control

import (
	"context"
	"fmt"
	"io"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// listTimeout leaves the host time to ask each of its daemons.
const listTimeout = 30 * time.Second

// List asks a host for the workspaces that run on it. All of the answer is the host's own words.
func List(ctx context.Context, dial func(context.Context) (io.ReadWriteCloser, error)) ([]wire.Status, error) {
	stream, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	hello := wire.Message(wire.KindHello, 0, wire.Hello{Version: wire.Version, Intent: wire.IntentList})
	listing, err := wire.Ask[[]wire.Status](stream, hello, wire.KindListing)
	if err != nil {
		return nil, &fault.Error{Hint: "`tethermux doctor` checks a host", Cause: fmt.Errorf("the host did not list its workspaces: %w", err)}
	}
	return listing, nil
}
