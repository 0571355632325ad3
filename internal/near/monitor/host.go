package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// host is the workspaces that one connection reaches.
type host struct {
	dialer *transport.Dialer
	group  []Known
}

func byHost(workspaces []Known) (hosts []host) {
	for _, k := range workspaces {
		at := slices.IndexFunc(hosts, func(h host) bool { return reflect.DeepEqual(h.group[0].Stored.Target, k.Stored.Target) })
		if at < 0 {
			hosts = append(hosts, host{transport.NewDialer(k.Stored.Target, nil), []Known{k}})
		} else {
			hosts[at].group = append(hosts[at].group, k)
		}
	}
	return hosts
}

// watch reports every change of the workspaces, one at a time. The last report of each has an Err.
func (h host) watch(ctx context.Context, report func(Report)) {
	var conn *link.Conn
	failure := h.group[0].Stored.Dialable(h.group[0].Folder.Name)
	if failure == nil {
		conn, failure = client.DialHost(ctx, h.dialer)
	}
	if failure == nil {
		defer conn.Close(0)
	}
	var reporting sync.Mutex
	reportOne := func(r Report) {
		reporting.Lock()
		defer reporting.Unlock()
		report(r)
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	for _, k := range h.group {
		watching.Go(func() {
			err := failure
			if err == nil {
				err = k.watch(ctx, conn, func(status wire.Status) { reportOne(Report{Known: k, Status: status}) })
			}
			if errors.Is(err, link.Lost) {
				err = fmt.Errorf("the connection to the host was lost: %w", err)
			}
			reportOne(Report{Known: k, Err: cmp.Or(context.Cause(ctx), err)})
		})
	}
}

// watch also delivers the configuration, at once and whenever it is saved.
func (k Known) watch(ctx context.Context, conn *link.Conn, changed func(wire.Status)) error {
	const period = 2 * time.Second
	_ = client.DeliverConfig(ctx, conn, k.Folder) // It is tried again, and the watch tells of a host that fails.
	var delivering sync.WaitGroup
	defer delivering.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	delivering.Go(func() {
		for syncutil.Sleep(ctx, period) {
			_ = client.DeliverConfig(ctx, conn, k.Folder) // As above.
		}
	})
	return client.Watch(ctx, conn, k.target(), changed)
}

func (k Known) target() wire.Target {
	if k.Stored.Daemon == "" && k.Stored.Death != nil {
		return wire.Target{Name: k.Folder.Name, Daemon: k.Stored.Death.Daemon}
	}
	return wire.Target{Name: k.Folder.Name, Daemon: k.Stored.Daemon}
}

// hasEnded reports whether an error says that the workspace which is known here no longer runs.
func hasEnded(err error) bool { return errors.Is(err, wire.Gone) || errors.Is(err, wire.Replaced) }
