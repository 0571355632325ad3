package forward

import (
	"context"
	"errors"
	"net"
	"runtime"
	"syscall"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// probeTimeout is for a firewall that drops a connection to the loopback, which otherwise answers at once.
const probeTimeout = 250 * time.Millisecond

var loopbackHosts = []string{"127.0.0.1", "::1"}

// listen binds an address. The loopback is both 127.0.0.1 and ::1, and counts as taken if either is:
// a browser that was sent to localhost could otherwise reach this machine's own service.
func listen(ctx context.Context, address wire.Address) ([]net.Listener, error) {
	// macOS lets a socket bind beside a server on the wildcard address, and gives it that server's traffic.
	if runtime.GOOS == "darwin" && isServed(ctx, address) {
		return nil, inUse(address.Port)
	}
	hosts := []string{address.Host}
	switch address.Host {
	case wire.Loopback:
		hosts = loopbackHosts
	case anyAddress:
		hosts = []string{""}
	}
	var listeners []net.Listener
	for _, host := range hosts {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", wire.Address{Host: host, Port: address.Port}.String())
		switch {
		case err == nil:
			listeners = append(listeners, listener)
		case errors.Is(err, syscall.EADDRINUSE):
			closeAll(listeners)
			return nil, inUse(address.Port)
		case listeners == nil: // otherwise IPv6 is off
			return nil, fault.New("choose an address of this machine, and a port from 1024 up", "cannot forward %s: %w", address, err)
		}
	}
	return listeners, nil
}

// isServed reports whether a server of this machine takes connections to an address.
func isServed(ctx context.Context, address wire.Address) bool {
	hosts := []string{address.Host}
	if address.Host == wire.Loopback || address.Host == anyAddress || net.ParseIP(address.Host).IsUnspecified() {
		hosts = loopbackHosts
	}
	dialer := net.Dialer{Timeout: probeTimeout}
	for _, host := range hosts {
		conn, err := dialer.DialContext(ctx, "tcp", wire.Address{Host: host, Port: address.Port}.String())
		if err == nil {
			_ = conn.Close()
			return true
		}
	}
	return false
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}
