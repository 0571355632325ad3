package daemon

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// This file is the link process's part in side connections and watches.

// askNamed sends a daemon one frame, and returns its first answer and the connection.
// One of the first release hangs up on what it does not know, and is asked for its status instead.
func askNamed(name string, question wire.Kind) (*net.UnixConn, wire.Frame, error) {
	conn, err := findDaemon(wire.Hello{Name: name}, statusTimeout)
	if errors.Is(err, errNoDaemon) {
		err = fault.New("`tethermux attach "+name+"` says how it ended", "%s is no longer running: %w", name, err)
	}
	if err != nil {
		return nil, wire.Frame{}, err
	}
	_ = conn.SetDeadline(time.Now().Add(statusTimeout))   // it is open
	_ = wire.WriteFrame(conn, wire.Frame{Kind: question}) // if that fails, so does the read
	answer, err := wire.ReadFrame(conn, nil)
	if err == nil {
		return conn, answer, conn.SetDeadline(time.Time{})
	}
	conn.Close()
	if errors.Is(err, os.ErrDeadlineExceeded) || question == wire.KindStatus {
		return nil, wire.Frame{}, notAnswering(name)
	}
	return askNamed(name, wire.KindStatus)
}

// passSide joins stdin and stdout to a side connection of the daemon's.
func passSide(name string) error {
	conn, greeting, err := askNamed(name, wire.KindSide)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, os.Stdin) // either end may hang up
		_ = conn.CloseWrite()
	}()
	if reply(greeting) == nil {
		_, _ = io.Copy(os.Stdout, conn) // as above
	}
	return nil
}

// passWatches sends the status of each named workspace, and each change, until near hangs up.
func passWatches(names []string) error {
	var writing sync.Mutex
	send := func(f wire.Frame) error {
		writing.Lock()
		defer writing.Unlock()
		return reply(f)
	}
	for i, name := range names {
		go func() { // it ends with the process
			err := passWatch(name, func(f wire.Frame) error {
				f.Stream = uint32(i)
				return send(f)
			})
			refusal := refusalOf(err)
			if errors.Is(err, errNoDaemon) {
				refusal.Message, _ = findLoss(name)
			}
			_ = send(wire.Message(wire.KindRefusal, uint32(i), refusal)) // near may have left
		}()
	}
	go func() {
		for send(wire.Frame{Kind: wire.KindPing}) == nil {
			time.Sleep(wire.Heartbeat)
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin) // only its end matters
	return nil
}

// passWatch returns why the workspace can no longer be watched.
func passWatch(name string, send func(wire.Frame) error) error {
	for {
		conn, status, err := askNamed(name, wire.KindWatch)
		if err != nil {
			return err
		}
		sent := 0
		for ; err == nil; sent++ {
			if err := send(status); err != nil {
				return err
			}
			status, err = wire.ReadFrame(conn, nil)
		}
		conn.Close()
		if sent == 1 { // a daemon of the first release, which has to be polled
			time.Sleep(wire.Heartbeat)
		}
	}
}
