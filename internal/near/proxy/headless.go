package proxy

import (
	"os"

	"tethermux/internal/near/headless"
	"tethermux/internal/shared/wire"
)

// converse runs a headless lead's conversation on the proxy's standard streams.
func (p *proxy) converse(interrupts <-chan os.Signal) (int, error) {
	select {
	case <-p.welcomed:
	case <-p.ctx.Done():
		if !isClosed(p.welcomed) {
			return p.wait()
		}
	}
	var status int
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		status, err = p.wait()
	}()
	process := headless.Process{
		Stdin: p.pipes[wire.Stdin], Stdout: p.pipes[wire.Stdout], Stderr: p.pipes[wire.Stderr], Stop: p.stop,
		Wait: func() (int, error) {
			<-done
			return status, err
		},
	}
	final, failure := headless.Converse(process, headless.User{Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, Interrupts: interrupts})
	p.finish(ending{status: 1, reason: "the conversation was given up"})
	if <-done; failure != nil {
		final = max(final, 1)
	}
	return final, failure
}

// stop has the host end the headless process, now or on the next link.
func (p *proxy) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.link != nil {
		p.link.Conn.Send(wire.Frame{Kind: wire.KindStop})
	}
}
