// Package forward listens on near's ports, and carries each connection to the host on a stream of the link.
package forward

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// retryEvery paces what waits for a free descriptor.
const retryEvery = 250 * time.Millisecond

// Options join a Set to its proxy.
type Options struct {
	// Workspace is its name.
	Workspace string
	// Conn returns the current link, or wire.NoLink.
	Conn func() (*link.Conn, error)
	// Permitted reports whether the policy allows relay.MethodForward just now.
	Permitted func() bool
	// Record returns once an act of the user's is in the audit log.
	Record func(audit.Record) error
	// Refused, if set, is told of each connection that the host could not make. A proxy is warned by the host itself.
	Refused func(error)
}

// Set is the forwards of one workspace. They outlive links, though their connections do not.
type Set struct {
	options Options
	ctx     context.Context
	workers sync.WaitGroup

	// changing orders starts and stops, which wait for the log.
	changing sync.Mutex
	mu       sync.Mutex
	active   []*entry
}

type entry struct {
	wire.Forward
	caller    string
	listeners []net.Listener
	// cut ends the connections.
	cut context.CancelFunc
	// temporary is set if the forward ends with far's listener. The Set's changing guards it.
	temporary bool
	watch     wire.PortWatch
	// holder tells other processes whose the port is.
	holder *os.File
}

// NewSet returns a set whose forwards end with ctx.
func NewSet(ctx context.Context, o Options) *Set { return &Set{options: o, ctx: ctx} }

// Wait returns once the context has ended and every port is free.
func (s *Set) Wait() {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.workers.Wait()
}

// List returns the forwards that are listening.
func (s *Set) List() []wire.Forward {
	s.mu.Lock()
	defer s.mu.Unlock()
	var forwards []wire.Forward
	for _, e := range s.active {
		forwards = append(forwards, e.Forward)
	}
	return forwards
}

// Leading returns a loopback address of this machine that leads to a port of the host's loopback.
// It prefers one with the same port.
func (s *Set) Leading(port uint16) (near wire.Address, found bool) {
	isLoopback := func(host string) bool { return host == wire.Loopback || slices.Contains(loopbackHosts, host) }
	for _, f := range s.List() {
		leads := f.Far.Port == port && isLoopback(f.Far.Host) && (isLoopback(f.Near.Host) || f.Near.Host == anyAddress)
		if leads && (!found || f.Near.Port == port) {
			near, found = f.Near, true
		}
	}
	return near, found
}

func (s *Set) find(near wire.Address) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.active, func(e *entry) bool { return e.Near == near }); i >= 0 {
		return s.active[i]
	}
	return nil
}

// Start begins a forward, if the policy allows it and it is on record. Source says for the
// record what asked for it. Starting one that is running does nothing.
func (s *Set) Start(f wire.Forward, source string) error {
	return s.start(&entry{Forward: f, caller: audit.User}, source)
}

// StartTemporary forwards a loopback port to the same one on the host, until nothing listens there.
// If it returns nil, the port on near leads to the host, and to no service of near's own.
// Caller says for the record whose act it is.
func (s *Set) StartTemporary(watch wire.PortWatch, caller, source string) error {
	address := wire.Address{Host: wire.Loopback, Port: watch.Port}
	return s.start(&entry{Forward: wire.Forward{Near: address, Far: address}, caller: caller, temporary: true, watch: watch}, source)
}

func (s *Set) start(e *entry, source string) error {
	f := e.Forward
	s.changing.Lock()
	defer s.changing.Unlock()
	record := audit.Record{
		Event: audit.Decision, Method: relay.MethodForward, Decision: audit.Allow, DecidedBy: audit.ByProxy,
		Caller: e.caller, Detail: f.String() + " (" + source + ")",
	}
	if !s.options.Permitted() {
		record.Decision = audit.Deny
		record.Code = relay.CodeMethodDenied
		return errors.Join(fault.New("take it out of deny_methods in your config", "%s is denied by policy: deny_methods lists %s", f, relay.MethodForward), s.options.Record(record))
	}
	switch running := s.find(f.Near); {
	case s.ctx.Err() != nil:
		return wire.NoLink
	case running != nil && running.Forward == f:
		running.temporary = running.temporary && e.temporary
		return nil
	case running != nil:
		return fault.New("stop that forward, or choose another local port", "port %d already leads to %s", f.Near.Port, running.Far)
	case f.Near.Port == 0:
		return errors.New("port 0 cannot be forwarded")
	}
	listeners, err := listen(s.ctx, f.Near)
	if err != nil {
		return err
	}
	if err := s.options.Record(record); err != nil {
		closeAll(listeners)
		return fault.New("make room for the audit log", "%s is not forwarded, as that cannot be recorded: %w", f.Near, err)
	}
	e.listeners = listeners
	e.holder = noteHolder(f.Near.Port, s.options.Workspace)
	s.serveLocked(e)
	return nil
}

func (s *Set) serveLocked(e *entry) {
	ctx, cut := context.WithCancel(s.ctx)
	e.cut = cut
	s.mu.Lock()
	s.active = append(s.active, e)
	s.mu.Unlock()
	for _, listener := range e.listeners {
		s.workers.Go(func() { s.accept(ctx, listener, e.Far) })
	}
	if e.temporary {
		go s.endWithListener(ctx, e) // not a worker, as it takes the lock that Wait holds
	}
}

func (s *Set) accept(ctx context.Context, listener net.Listener, far wire.Address) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	defer listener.Close() // waits for a Close that is under way
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			s.workers.Go(func() { s.carry(ctx, conn.(*net.TCPConn), far) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors
			time.Sleep(retryEvery)
		}
	}
}

func (s *Set) carry(ctx context.Context, conn *net.TCPConn, far wire.Address) {
	reset := func() {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
	if !s.options.Permitted() {
		reset()
		return
	}
	host, err := s.options.Conn()
	if err != nil {
		reset()
		return
	}
	call := wire.DialPort.Open(ctx, host, far)
	defer call.Close()
	defer context.AfterFunc(ctx, reset)()
	err = link.Join(call.Stream, conn) // After a failure the client gets a reset.
	if err == nil {
		_, _ = call.Wait()
	}
	if errors.Is(err, wire.PortClosed) && s.options.Refused != nil {
		s.options.Refused(err)
	}
}

// endWithListener lets connections finish: a login's server stops listening while it answers.
func (s *Set) endWithListener(ctx context.Context, e *entry) {
	for backoff := (wire.Backoff{}); s.watchWasCutOff(ctx, e.watch); {
		syncutil.Sleep(ctx, backoff.Next())
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if ctx.Err() == nil && e.temporary {
		_ = s.removeLocked(e, e.caller, "the host no longer listens") // a log that fails is reported by the gate
	}
}

// watchWasCutOff waits until the host no longer listens on a port, and reports whether the link was lost first.
func (s *Set) watchWasCutOff(ctx context.Context, port wire.PortWatch) bool {
	conn, err := s.options.Conn()
	if err == nil {
		_, err = wire.WatchPort.Call(ctx, conn, port)
	}
	return ctx.Err() == nil && (errors.Is(err, link.Lost) || errors.Is(err, wire.NoLink))
}

// Stop ends forwards and their connections, even if that cannot be recorded.
func (s *Set) Stop(forwards []wire.Forward) (err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	for _, f := range forwards {
		if e := s.find(f.Near); e != nil {
			e.cut()
			err = cmp.Or(s.removeLocked(e, audit.User, "stopped"), err)
		}
	}
	return err
}

func (s *Set) removeLocked(e *entry, caller, why string) error {
	closeAll(e.listeners)
	_ = e.holder.Close()
	s.mu.Lock()
	s.active = slices.DeleteFunc(s.active, func(other *entry) bool { return other == e })
	s.mu.Unlock()
	return s.options.Record(audit.Record{Event: audit.Outcome, Method: relay.MethodForward, What: audit.Closed, Caller: caller, Detail: e.String() + " (" + why + ")"})
}
