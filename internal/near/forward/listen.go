package forward

import (
	"context"
	"errors"
	"net"
	"syscall"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// listen binds an address. The loopback is both 127.0.0.1 and ::1, and counts as taken if either is:
// a browser that was sent to localhost could otherwise reach this machine's own service.
func listen(ctx context.Context, address wire.Address) ([]net.Listener, error) {
	hosts := []string{address.Host}
	switch address.Host {
	case wire.Loopback:
		hosts = []string{"127.0.0.1", "::1"}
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
			return nil, fault.New("choose another local port, as in LOCAL:PORT", "port %d is in use on this machine, so it is not forwarded", address.Port)
		case listeners == nil: // otherwise IPv6 is off
			return nil, fault.New("choose an address of this machine, and a port from 1024 up", "cannot forward %s: %w", address, err)
		}
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}
