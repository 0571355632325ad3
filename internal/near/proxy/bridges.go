package proxy

import (
	"fmt"
	"os"
	"sync"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/control"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/wire"
)

// resizeRecheck is how long after a resize the size is read once more. A shell that gets
// a signal just as it starts to read runs its trap only after the next one.
const resizeRecheck = 200 * time.Millisecond

// serveBridge shows a pane on a bridge's terminal until either of them ends.
func (p *Proxy) serveBridge(socket *wire.Socket, f wire.Frame) (wire.Frame, error) {
	checkIn, err := wire.Parse[wire.CheckIn](f)
	if err != nil {
		return wire.Frame{}, err
	}
	status, err := p.showOnBridge(socket, checkIn)
	if err != nil {
		return wire.Frame{}, err
	}
	if !checkIn.StatusLine {
		return wire.Message(wire.KindExit, 0, wire.Exit{Status: status}), nil
	}
	_, _ = fmt.Fprintln(socket, uint8(status)) // the bridge may have left
	return wire.Frame{}, control.ErrUnanswered
}

// showOnBridge returns the bridge's exit status, once its terminal is restored.
func (p *Proxy) showOnBridge(socket *wire.Socket, checkIn wire.CheckIn) (int, error) {
	if p.ctx.Err() != nil || checkIn.Workspace != p.workspace {
		return 0, fault.New("see `tethermux ls`", "workspace %s is not attached here", fault.Text(string(checkIn.Workspace)))
	}
	in, out, err := socket.TakePair()
	if err != nil {
		return 0, err
	}
	local, err := p.display.newLocalPane(in, out, checkIn.Surface, nil)
	os.NewFile(uintptr(in), "stdin").Close()
	os.NewFile(uintptr(out), "stdout").Close()
	if err != nil {
		return 0, err
	}
	defer p.display.reportInputInDoubt(local)
	defer local.close(false)
	defer func() {
		if p.display.removeBridge(local) {
			p.gate.Note(audit.Detach, checkIn.Surface, "its local pane closed")
		}
	}()
	size := local.view.Terminal().Size()
	if err := p.display.addBridge(local, checkIn.Env); err != nil {
		return 0, p.explainMissing(checkIn.Surface, err)
	}
	p.trimmer.Note(footprint.PaneWork)
	p.gate.Note(audit.Attach, checkIn.Surface, "")
	if checkIn.StatusLine {
		_ = wire.WriteFrame(socket, replyDone) // if the bridge has left, reading finds out
	}
	p.control.calls.Go(func() { followBridge(socket, local, size) })
	return <-local.dismissed, nil
}

// followBridge passes on each change from the given size, until the bridge leaves.
func followBridge(socket *wire.Socket, local *localPane, size wire.Size) {
	var mu sync.Mutex
	checkSize := func(signalled bool) {
		mu.Lock()
		defer mu.Unlock()
		now := local.view.Terminal().Size()
		if signalled || now != size {
			size = now
			local.view.Resized()
		}
	}
	recheck := time.AfterFunc(resizeRecheck, func() { checkSize(false) })
	defer recheck.Stop()
	for {
		f, err := wire.ReadFrame(socket, nil)
		if err != nil || f.Kind == wire.KindShut {
			local.dismiss(0)
			return
		}
		checkSize(f.Kind == wire.KindResize)
		recheck.Reset(resizeRecheck)
	}
}
