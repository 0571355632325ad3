package control

import (
	"io"
	"time"

	"tethermux/internal/shared/wire"
)

// open makes a request that keeps the connection. The proxy answers KindDone first, if it takes it.
func open(name string, kind wire.Kind) (io.ReadWriteCloser, error) {
	conn, _, err := begin(name, wire.Frame{Kind: kind}, statusTimeout)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}

// Side returns a side connection to the daemon, carried by the proxy's link.
func Side(name string) (io.ReadWriteCloser, error) { return open(name, wire.KindSide) }

// Watch returns a stream with a KindStatus now and after each change, until the proxy ends.
func Watch(name string) (io.ReadWriteCloser, error) { return open(name, wire.KindWatch) }
