package proxy

import (
	"os"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// showOnBridge shows a pane on a bridge's terminal until either of them ends.
// It returns the bridge's exit status, once its terminal is restored.
func (r requests) showOnBridge(call *link.Stream, socket *sock.Receiver, checkIn wire.CheckIn) (wire.ExitCode, error) {
	p := r.proxy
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
	defer local.close()
	defer func() {
		if p.display.removeBridge(local) {
			p.gate.Note(audit.Detach, checkIn.Surface, "its local pane closed")
		}
	}()
	if err := p.display.addBridge(local, checkIn.Env); err != nil {
		return 0, p.explainMissing(checkIn.Surface, err)
	}
	p.trimmer.Note(footprint.SetupWork)
	p.gate.Note(audit.Attach, checkIn.Surface, "")
	p.control.calls.Go(func() { followBridge(call, local, p.display.driver) })
	return wire.ExitCode(<-local.dismissed), nil
}

// followBridge passes on each resize, until the bridge leaves.
func followBridge(call *link.Stream, local *localPane, driver *viewer.Driver) {
	defer local.dismiss(0)
	for {
		if m, err := call.Next(); err != nil || !m.IsEvent {
			return
		}
		local.view.Resized()
		driver.Resized()
	}
}
