package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// ErrNoProxy means that no proxy of that name runs on this machine.
var ErrNoProxy = errors.New("the workspace is not attached here")

// ProxySocket returns where a workspace's proxy listens.
func ProxySocket(name string) (string, error) {
	dir, err := sock.NearDir()
	sum := sha256.Sum256([]byte(name))
	// The end tells it from the socket of an older release, which speaks another protocol.
	return filepath.Join(dir, "p-"+hex.EncodeToString(sum[:8])+"p"), err
}

// DialProxy connects to a workspace's proxy. The connection ends if that is suspended or stuck.
func DialProxy(name string) (*link.Conn, error) {
	path, err := ProxySocket(name)
	if err != nil {
		return nil, err
	}
	socket, err := sock.Dial(path)
	if sock.Absent(err) {
		return nil, ErrNoProxy
	}
	if err != nil {
		return nil, err
	}
	conn := link.Dial(socket, link.Options{})
	conn.KeepAlive(wire.Heartbeat)
	conn.LimitSilence(wire.SilentAfter)
	return conn, nil
}

// Attached reports whether a proxy of that name runs on this machine.
func Attached(name string) bool {
	conn, err := DialProxy(name)
	if err == nil {
		conn.Close(0)
	}
	return err == nil
}

// AskProxy makes one call to a workspace's proxy. After link.Lost, it may or may not have been carried out.
func AskProxy[Request, Reply any](name string, method link.Method[Request, Reply], request Request) (reply Reply, err error) {
	conn, err := DialProxy(name)
	if err != nil {
		return reply, err
	}
	defer conn.Close(0)
	return method.Call(context.Background(), conn, request)
}

// ProxyStatus describes a workspace as its proxy knows it. Attached is false while that cannot reach the host.
func ProxyStatus(name string) (wire.Status, error) {
	return AskProxy(name, wire.Describe, link.Empty{})
}

// GoTo has the proxy show a pane, and give it the focus.
func GoTo(name string, id relay.SurfaceID) error {
	_, err := AskProxy(name, wire.GoTo, id)
	return err
}
