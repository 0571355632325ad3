// Package proxy is the gate in action. It keeps a link to a workspace's daemon, decides and records
// what that asks for, and shows its panes on this machine.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/control"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// statusUnreachable is ssh's exit status for a connection that failed.
	statusUnreachable = 255
	// farewell is how long the last frames get to leave.
	farewell = time.Second
)

// Options are what the tethermux command has worked out from its arguments. Only that command can fill them.
type Options struct {
	Folder state.Folder
	// SharedLog is the folder whose audit log a passing workspace writes to. Its own goes when it ends.
	SharedLog  string
	Target     transport.Target
	ConfigFile string
	Settings   config.Settings
	// Launch is started if the workspace is not running. With Exclusive it is an error if it is.
	Launch    *launch.Spec
	Exclusive bool
	// Unused is shown if the workspace was running, so that Launch was not used.
	Unused string
	// Detach leaves as soon as the workspace has started.
	Detach bool
	Viewer pick.Choice

	Stdin, Stdout *os.File
	Stderr        io.Writer
	// Signals end the proxy, but for SIGWINCH and a headless run's SIGINT.
	Signals <-chan os.Signal
	Debug   zerolog.Logger
}

// ending is how the proxy ends.
type ending struct {
	status int
	err    error
	// words are for the user, and reason is for the log of a workspace that goes on.
	words, reason string
	// over is set if the daemon no longer runs.
	over bool
}

type proxy struct {
	Options
	id                 string
	minted             relay.WorkspaceID
	executable, socket string
	dialer             dialer
	driver             *viewer.Driver
	// own is the proxy's terminal, and pipes stand in for it in a headless run. Both may be nil.
	own   *place
	pipes *wire.Pipes

	// ctx ends with the proxy. Welcomed is closed at the first welcome, and settled once log and state are final.
	ctx               context.Context
	cancel            context.CancelFunc
	welcomed, settled chan struct{}
	// retry asks for a dial at once.
	retry   chan struct{}
	workers sync.WaitGroup

	// mu is taken before a seat's lock, and never held while waiting for a terminal.
	mu       sync.Mutex
	end      *ending
	records  *recorder
	keeper   *keeper
	listener *net.UnixListener
	link     *hostLink
	stage
	notices
	stopped bool // a headless process was told to stop
}

// dialer is the way to the host.
type dialer interface {
	Dial(ctx context.Context) (io.ReadWriteCloser, error)
}

func newProxy(o Options) (p *proxy, err error) {
	p = &proxy{
		Options: o, id: string(relay.NewWorkspaceID()), minted: relay.NewWorkspaceID(),
		welcomed: make(chan struct{}), settled: make(chan struct{}), retry: make(chan struct{}, 1),
		records: &recorder{name: o.Folder.Name, dir: cmp.Or(o.SharedLog, o.Folder.Path), options: o.Settings.Audit.Log},
		stage:   newStage(),
	}
	if p.executable, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("find this program, which the viewer's panes run: %w", err)
	}
	if p.socket, err = control.Path(o.Folder.Name); err != nil {
		return nil, err
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.dialer = transport.NewDialer(o.Target, console{p})
	return p, nil
}

// Run opens or attaches a workspace, and returns when that has ended or the user has left it.
// The status is the one to exit with, also beside an error.
func Run(o Options) (int, error) {
	p, err := newProxy(o)
	if err != nil {
		return 1, err
	}
	return p.run()
}

func (p *proxy) run() (int, error) {
	headless := p.Launch != nil && p.Launch.Pipes
	switch {
	case headless:
		p.pipes = wire.NewPipes(false)
	case !p.Detach:
		if err := p.furnish(); err != nil {
			return 1, err
		}
	}
	interrupts := make(chan os.Signal, 2)
	go p.listen(interrupts)
	p.workers.Go(p.connect)
	if headless {
		return p.converse(interrupts)
	}
	return p.wait()
}

// listen acts on signals until the proxy has ended.
func (p *proxy) listen(interrupts chan<- os.Signal) {
	for {
		select {
		case <-p.ctx.Done():
			return
		case sig := <-p.Signals:
			number, _ := sig.(syscall.Signal)
			switch {
			case number == syscall.SIGWINCH:
				if p.own != nil {
					p.own.seat.Resized()
				}
			case number == syscall.SIGINT && p.pipes != nil && isClosed(p.welcomed):
				select {
				case interrupts <- sig:
				default:
				}
			default:
				p.finish(ending{status: 128 + int(number), reason: sig.String(), words: p.leftRunning()})
			}
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// leftRunning is what to say on leaving a workspace that goes on.
func (p *proxy) leftRunning() string {
	if p.pipes != nil || !isClosed(p.welcomed) {
		return ""
	}
	return fmt.Sprintf("detached from %[1]s; `tethermux attach %[1]s` returns to it", p.Folder.Name)
}

func (p *proxy) detach(reason string) { p.finish(ending{reason: reason, words: p.leftRunning()}) }

// finish ends the proxy. The first reason counts.
func (p *proxy) finish(end ending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finishLocked(end)
}

func (p *proxy) finishLocked(end ending) {
	if p.end == nil {
		p.end = &end
		p.cancel()
	}
}

// wait blocks until the proxy ends, and takes everything down.
func (p *proxy) wait() (int, error) {
	<-p.ctx.Done()
	end, conn, unrecorded := p.settle()
	close(p.settled)
	if conn != nil {
		conn.Close(farewell)
	}
	if p.pipes != nil {
		p.pipes.Break()
	}
	p.clearStage(end)
	p.workers.Wait()
	p.Debug.Debug().Int("status", end.status).Str("reason", end.reason).Err(end.err).Msg("ended")
	p.repeatWarnings()
	if end.words != "" {
		p.print(end.words)
	}
	if unrecorded != nil && end.err == nil {
		p.print("the last records are not in the audit log, and stay on the host: " + unrecorded.Error())
	}
	return end.status, end.err
}

// settle makes log and state final, and returns the link that is still to be closed.
func (p *proxy) settle() (end ending, conn *wire.Conn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	end = *p.end
	if k := p.keeper; k != nil {
		if !end.over {
			k.note(audit.Detach, relay.NoSurface, end.reason)
		}
		err = p.records.sync()
		p.saveLocked(end.over)
	}
	if p.SharedLog != "" && end.over {
		p.Folder.Forget()
	}
	if l := p.link; l != nil {
		conn = l.Conn
		if p.pipes != nil && !end.over {
			conn.Send(wire.Frame{Kind: wire.KindStop})
		}
		if err == nil {
			conn.SendNumber(wire.KindAck, 0, p.keeper.applied, nil)
		}
	}
	if p.listener != nil {
		p.listener.Close()
	}
	return end, conn, errors.Join(err, p.records.close())
}

// save changes the stored state. Without it the workspace works on, but cannot be found by name.
func (p *proxy) save(change func(*state.Workspace)) {
	if err := p.Folder.Update(change); err != nil {
		go p.warn(err)
	}
}

// saveLocked stores the panes as they are now, for `ls`.
func (p *proxy) saveLocked(over bool) {
	status := p.status()
	p.save(func(w *state.Workspace) {
		if w.Daemon != status.Daemon {
			return // the name has gone to a newer workspace
		}
		w.Panes, w.Quarantined, w.Seen = status.Panes, status.Quarantined, time.Now()
		if over {
			w.End()
		}
	})
}

// about names the host in an error.
func (p *proxy) about(err error) error {
	if r, ok := errors.AsType[refusal](err); ok {
		return fault.New(fault.Text(r.Hint), "%s: %w", p.Target.Host(), err)
	}
	if errors.Is(err, wire.ErrProtocol) {
		return fault.New("the host binary is damaged, or the host is not to be trusted; `tethermux doctor` checks it", "%s: %w", p.Target.Host(), err)
	}
	return err
}
