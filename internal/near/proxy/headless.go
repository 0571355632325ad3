package proxy

import (
	"os"

	"tethermux/internal/near/headless"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// runHeadless runs a headless lead's conversation on the proxy's standard streams.
func (p *Proxy) runHeadless() (status int, err error) {
	p.pipes = wire.NewPipes(false)
	interrupts := make(chan os.Signal, 2)
	go p.handleSignals(interrupts)
	done := make(chan struct{})
	var endStatus int
	var endErr error
	go func() {
		defer close(done)
		p.connect()
		endStatus, endErr = p.shutDown()
	}()
	wait := func() (int, error) {
		<-done
		return endStatus, endErr
	}
	select {
	case <-p.welcomed:
	case <-done:
		if !syncutil.IsClosed(p.welcomed) {
			return wait()
		}
	}
	process := headless.Process{
		Stdin: p.pipes[wire.Stdin], Stdout: p.pipes[wire.Stdout], Stderr: p.pipes[wire.Stderr], Stop: p.stopHeadless, Wait: wait,
	}
	status, err = headless.Converse(process, headless.User{Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, Prompt: p.Launch.Prompt, Interrupts: interrupts})
	p.finish(ending{status: 1, reason: "the conversation was given up"})
	<-done
	if err != nil {
		status = max(status, 1)
	}
	return status, err
}

// stopHeadless has the host end the headless process, now or on the next link.
func (p *Proxy) stopHeadless() {
	p.stopped.Store(true)
	p.connector.send(wire.Frame{Kind: wire.KindStop})
}

func (p *Proxy) attachPipes(l *link) {
	if p.pipes != nil {
		p.pipes.Attach(l.Conn)
	}
	if p.stopped.Load() {
		p.stopHeadless()
	}
}

func (p *Proxy) handlePipe(_ *link, f wire.Frame) error {
	if p.pipes == nil {
		return nil
	}
	return p.pipes.Handle(f)
}
