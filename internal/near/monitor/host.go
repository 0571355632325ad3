package monitor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"reflect"
	"slices"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// maxStatus is far above what the largest workspace needs.
const maxStatus = 4 << 20

var errGone = errors.New("it is no longer running")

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

// watch reports every change of the workspaces. The last report of each has an Err.
func (h host) watch(ctx context.Context, report func(Report)) {
	group := h.group
	ended := make([]bool, len(group))
	err := h.read(ctx, func(i int, status wire.Status, err error) (more bool) {
		if !ended[i] {
			report(Report{Known: group[i], Status: status, Err: err})
		}
		ended[i] = ended[i] || err != nil
		return slices.Contains(ended, false)
	})
	for i, k := range group {
		if !ended[i] {
			report(Report{Known: k, Err: cmp.Or(context.Cause(ctx), err)})
		}
	}
}

func (h host) read(ctx context.Context, answer func(i int, status wire.Status, err error) (more bool)) error {
	group := h.group
	if err := group[0].Stored.Dialable(group[0].Folder.Name); err != nil {
		return err
	}
	hello := wire.Hello{Version: wire.Version, Intent: wire.IntentWatch}
	for _, k := range group {
		hello.Names = append(hello.Names, k.Folder.Name)
	}
	stream, err := h.dialer.Dial(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	_ = wire.WriteFrame(stream, wire.Message(wire.KindHello, 0, hello)) // if that fails, so does the read
	for frames := wire.Watched(stream, wire.DeadAfter); ; {
		f, err := wire.ReadFrame(frames, nil)
		if err != nil {
			return lost(err)
		}
		if f.Stream >= uint32(len(group)) || f.Kind != wire.KindStatus && f.Kind != wire.KindRefusal {
			continue
		}
		status, err := parseAnswer(group[f.Stream], f)
		if !answer(int(f.Stream), status, err) {
			return nil
		}
	}
}

func lost(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the connection to the host was lost")
	}
	return err
}

func parseAnswer(k Known, f wire.Frame) (wire.Status, error) {
	gone := fault.New("`tethermux attach "+k.Folder.Name+"` says how it ended", "%w", errGone)
	if f.Kind == wire.KindStatus {
		status, err := wire.ParseFar[wire.Status](f, maxStatus)
		if err == nil && status.Daemon != k.Stored.Daemon {
			return wire.Status{}, fault.New("`tethermux attach "+k.Folder.Name+"` shows that one", "%w, and another has its name", errGone)
		}
		return status, err
	}
	refusal, err := wire.ParseFar[wire.Refusal](f, maxStatus)
	switch {
	case err != nil:
		return wire.Status{}, err
	case refusal.Reason == wire.ReasonGone && refusal.Message != "":
		return wire.Status{}, fault.New("`tethermux resume "+k.Folder.Name+"` starts its lead again", "%w: its daemon %s", errGone, fault.Text(refusal.Message))
	case refusal.Reason == wire.ReasonGone:
		return wire.Status{}, gone
	}
	return wire.Status{}, errors.New(fault.Short(refusal.Message))
}
