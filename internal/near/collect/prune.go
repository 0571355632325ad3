package collect

import (
	"context"
	"errors"

	"tethermux/internal/near/client"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Prune deletes what an ended workspace has left on the host that conn leads to, once its journals are on record.
// It reports false, and deletes nothing, if a workspace of that name runs there.
func Prune(ctx context.Context, conn *link.Conn, o Options) (ended bool, err error) {
	c, err := newCollector(o, false)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, c.Gate.Close()) }()
	if _, err := c.DeliverParked(ctx, conn); err != nil {
		return false, client.WithHost(o.Target, err)
	}
	found, err := c.Fetch(ctx, conn, wire.Collection{Name: o.Folder.Name, Prune: true})
	if err != nil {
		return false, client.WithHost(o.Target, err)
	}
	if found.Running != nil {
		return false, nil
	}
	c.NoteVanished("", found.Loss)
	return true, c.Folder.Update((*state.Workspace).End)
}
