package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"

	"tethermux/internal/near/gate"
	"tethermux/internal/near/headless"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// leadKind is how the lead meets the user: on the proxy's terminal, or on its standard streams.
type leadKind interface {
	// run runs the proxy to its end.
	run() (status int, err error)
	// attach is given each new link.
	attach(conn *link.Conn)
	// farewell is what to say on leaving a workspace that goes on.
	farewell() string
}

// terminalLead is a lead that is shown on the proxy's terminal, if there is one.
type terminalLead struct{ p *Proxy }

func (terminalLead) attach(*link.Conn) {}

func (t terminalLead) farewell() string {
	return fmt.Sprintf("detached from %[1]s; `tethermux attach %[1]s` returns to it", t.p.Folder.Name)
}

func (t terminalLead) run() (int, error) {
	p := t.p
	if !p.Detach {
		lost := func() { p.finish(ending{status: 128 + int(syscall.SIGHUP), reason: "the terminal closed"}) }
		if err := p.display.openTerminal(p.Stdin, p.Stdout, lost); err != nil {
			return 1, err
		}
	}
	go p.handleSignals(nil)
	p.alerts.present.Store(!p.Detach)
	p.connect()
	return p.shutDown()
}

// pipedLead is a lead whose standard streams are the proxy's own. It is stopped if the proxy leaves first.
type pipedLead struct {
	// Observer is the display, to which the gate's news is passed on.
	gate.Observer
	p              *Proxy
	stdin          link.Outbox
	stdout, stderr *link.Inbox
	stopped        atomic.Bool
	// running has the other panes whose process has not exited. It belongs to the gate's goroutine.
	running map[relay.SurfaceID]bool
}

func newPipedLead(p *Proxy) *pipedLead {
	return &pipedLead{Observer: p.display, p: p, stdout: link.NewInbox(), stderr: link.NewInbox(), running: map[relay.SurfaceID]bool{}}
}

func (k *pipedLead) attach(conn *link.Conn) {
	open := func(stream int, offset uint64) *link.Stream {
		return wire.Pipe.Start(conn, wire.PipeRequest{Stream: stream, Offset: offset}, link.Window).Stream
	}
	// Each offset is the box's own, so no Attach can fail.
	k.stdin.Detach()
	offset, _ := k.stdin.Offset()
	_ = k.stdin.Attach(open(wire.Stdin, offset), offset)
	for stream, inbox := range map[int]*link.Inbox{wire.Stdout: k.stdout, wire.Stderr: k.stderr} {
		offset := inbox.Offset()
		_ = inbox.Attach(open(stream, offset), offset)
	}
	if k.stopped.Load() {
		k.stop()
	}
}

func (k *pipedLead) farewell() string {
	return fmt.Sprintf("%[1]s may still be running; `tethermux kill %[1]s` ends it", k.p.Folder.Name)
}

// stop has the host end the lead, now or on the next link.
func (k *pipedLead) stop() {
	k.stopped.Store(true)
	if conn, err := k.p.connector.conn(); err == nil {
		wire.StopLead.Start(conn, link.Empty{}, link.Window) // The lead's end is the answer, and the call ends with the link.
	}
}

func (k *pipedLead) run() (int, error) {
	p := k.p
	talk := headless.Converse
	if !p.Launch.Headless {
		talk = headless.Pass
		if err := k.showOtherPanes(); err != nil {
			return 1, err
		}
	}
	interrupts := make(chan os.Signal, 2)
	go p.handleSignals(interrupts)
	done := make(chan struct{})
	var endStatus int
	var endErr error
	go func() {
		defer close(done)
		p.connect()
		if !p.end.over {
			k.stop()
		}
		endStatus, endErr = p.shutDown()
		k.stdin.GiveUp()
		k.stdout.GiveUp()
		k.stderr.GiveUp()
	}()
	wait := func() (int, error) {
		<-done
		if endStatus == 0 && (!k.stdout.Complete() || !k.stderr.Complete()) {
			return 1, cmp.Or(endErr, errors.New("the output is incomplete"))
		}
		return endStatus, endErr
	}
	select {
	case <-p.welcomed:
	case <-done:
	}
	if !syncutil.IsClosed(p.welcomed) {
		return wait()
	}
	process := headless.Process{Stdin: &k.stdin, Stdout: k.stdout, Stderr: k.stderr, Stop: k.stop, Wait: wait}
	status, err := talk(process, headless.User{Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, Prompt: p.Launch.Prompt, Interrupts: interrupts})
	p.finish(ending{status: 1, reason: "the lead was given up", message: k.farewell()})
	<-done
	if err != nil {
		status = max(status, 1)
	}
	return status, err
}

// showOtherPanes starts the viewer and the alerts. The lead's own pane has nothing to show.
func (k *pipedLead) showOtherPanes() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	k.p.alerts.present.Store(true)
	return k.p.display.openTerminal(null, null, func() {})
}

// Applied implements gate.Observer.
func (k *pipedLead) Applied(e wire.Entry) {
	k.Observer.Applied(e)
	switch {
	case e.What == wire.Started && e.Surface != relay.Lead:
		k.running[e.Surface] = true
	case e.What == wire.Exited:
		k.paneEnded(e.Surface, gate.ExitStatus(e.Status))
	case e.What == wire.Restarted: // The pipes, and the bytes that were on their way, ended with the daemon.
		err := fault.New(k.farewell(), "the workspace's daemon crashed, so the command's input and output are incomplete")
		k.p.finish(ending{status: 1, err: err, reason: "the lead's streams were lost"})
	}
}

// Released implements gate.Observer.
func (k *pipedLead) Released(id relay.SurfaceID, status *int) {
	k.Observer.Released(id, status)
	k.paneEnded(id, gate.ExitStatus(status))
}

// paneEnded returns to the user when the lead has ended and other panes run on. With no others, the workspace ends.
func (k *pipedLead) paneEnded(id relay.SurfaceID, status int) {
	delete(k.running, id)
	if id == relay.Lead && len(k.running) > 0 && !k.p.Launch.Headless {
		message := fmt.Sprintf("the command has ended, and its other panes run on; `tethermux attach %s` shows them", k.p.Folder.Name)
		k.p.finish(ending{status: status, reason: "the lead ended", message: message})
	}
}
