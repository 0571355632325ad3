// Package control lets other commands of the same user talk to a running proxy.
package control

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"path/filepath"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// orderTimeout covers a proxy that has to find out first that its link is dead.
const orderTimeout = wire.DeadAfter + 7*time.Second

// statusTimeout covers a proxy that asks its host first.
const statusTimeout = 3 * time.Second

var (
	// ErrNoProxy means that no proxy of that name runs on this machine.
	ErrNoProxy = errors.New("no proxy is running")
	// ErrNoLink means that the proxy has no link to send the order on.
	ErrNoLink = errors.New("the proxy cannot reach its host")
	// ErrUnanswered means that the order may or may not have been carried out.
	ErrUnanswered = errors.New("the proxy gave no answer")
)

// Path returns the socket of a workspace's proxy.
func Path(name string) (string, error) {
	dir, err := sock.NearDir()
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(dir, "p-"+hex.EncodeToString(sum[:8])), err
}

func dial(name string) (*net.UnixConn, error) {
	path, err := Path(name)
	if err != nil {
		return nil, err
	}
	conn, err := sock.Dial(path)
	if sock.Absent(err) {
		return nil, ErrNoProxy
	}
	return conn, err
}

// Running reports whether a proxy of that name runs on this machine.
func Running(name string) bool {
	conn, err := dial(name)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// begin sends one frame, and returns the proxy's first answer and the connection, whose deadline is after wait.
func begin(name string, question wire.Frame, wait time.Duration) (*net.UnixConn, wire.Frame, error) {
	conn, err := dial(name)
	if err != nil {
		return nil, wire.Frame{}, err
	}
	answer, err := exchange(conn, question, wait)
	if err != nil {
		conn.Close()
		return nil, wire.Frame{}, err
	}
	return conn, answer, nil
}

func exchange(conn *net.UnixConn, question wire.Frame, wait time.Duration) (wire.Frame, error) {
	if err := errors.Join(conn.SetDeadline(time.Now().Add(wait)), wire.WriteFrame(conn, question)); err != nil {
		return wire.Frame{}, ErrNoProxy
	}
	answer, err := wire.ReadFrame(conn, nil)
	if err != nil {
		return wire.Frame{}, ErrUnanswered
	}
	if answer.Kind != wire.KindRefusal {
		return answer, nil
	}
	refusal, err := wire.Parse[wire.Refusal](answer)
	if err != nil {
		return wire.Frame{}, err
	}
	if refusal.Reason == wire.ReasonGone {
		return wire.Frame{}, ErrNoLink
	}
	return wire.Frame{}, fault.New(refusal.Hint, "%s", refusal.Message)
}

// ask returns the answer once the proxy has closed the connection.
func ask(name string, question wire.Frame, wait time.Duration) (wire.Frame, error) {
	conn, answer, err := begin(name, question, wait)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	_, _ = io.Copy(io.Discard, conn) // only its end matters
	return answer, nil
}

// Status describes the workspace. Attached is false while the proxy reconnects.
func Status(name string) (wire.Status, error) {
	answer, err := ask(name, wire.Frame{Kind: wire.KindStatus}, statusTimeout)
	if err != nil {
		return wire.Status{}, err
	}
	return wire.Parse[wire.Status](answer)
}

// Show has the proxy show a pane, and give it the focus.
func Show(name string, id relay.SurfaceID) error {
	_, err := ask(name, wire.Frame{Kind: wire.KindShow, Stream: uint32(id)}, orderTimeout)
	return err
}

// Kill ends a pane or, with NoSurface, the workspace.
func Kill(name string, id relay.SurfaceID) error {
	_, err := ask(name, wire.Message(wire.KindKill, 0, wire.Kill{Surface: id}), orderTimeout)
	return err
}

// Evict has the proxy close its log and its socket, and exit.
func Evict(name string) error {
	_, err := ask(name, wire.Frame{Kind: wire.KindEvict}, 2*time.Second)
	return err
}
