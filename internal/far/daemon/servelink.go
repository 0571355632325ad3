package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

const (
	// maxOffers bounds the tries to find a daemon that is neither ending nor beaten to its socket.
	maxOffers = 5
	// statusWait is how long `ls` waits for one daemon.
	statusWait = 3 * time.Second
)

// Link serves one connection on stdin and stdout: it ushers it to its workspace's
// daemon, which it starts if need be, and stays until the daemon is done with it.
func Link() error {
	if _, err := os.Stdout.WriteString(wire.Greeting); err != nil {
		return err
	}
	// Unbuffered, since whatever follows the hello is the daemon's to read.
	f, err := wire.ReadFrame(os.Stdin, nil)
	if err != nil {
		return err
	}
	hello, err := wire.Parse[wire.Hello](f)
	if err == nil {
		err = usher(hello)
	}
	if err != nil {
		return say(wire.Message(wire.KindRefusal, 0, refusalOf(err)))
	}
	return nil
}

func say(f wire.Frame) error { return wire.WriteFrame(os.Stdout, f) }

func refuse(reason wire.Reason) error {
	return say(wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: reason}))
}

func refusalOf(err error) wire.Refusal {
	return wire.Refusal{Reason: wire.ReasonFailed, Message: err.Error(), Hint: fault.Hint(err)}
}

func usher(hello wire.Hello) error {
	switch hello.Intent {
	case wire.IntentProbe:
		return say(wire.Message(wire.KindChecks, 0, login.Checks(context.Background(), binDir(), hello.Term, hello.Claude)))
	case wire.IntentList:
		return list()
	case wire.IntentAttach, wire.IntentCollect:
	default:
		return fmt.Errorf("%w: unknown intent %q", wire.ErrProtocol, hello.Intent)
	}
	socket, err := socketPath(hello.Name)
	if err != nil {
		return err
	}
	for _, order := range hello.Kills {
		if err := passKill(socket, order); err != nil {
			return err
		}
	}
	for range maxOffers {
		if done, err := offer(hello, socket); done || err != nil {
			return err
		}
	}
	return fault.New("see crash.log in ~/.local/state/tethermux on the host", "the workspace's daemon keeps ending before it answers")
}

// offer makes one try, and reports whether the connection has been dealt with.
func offer(hello wire.Hello, socket string) (done bool, err error) {
	// Listed before the daemon is looked for, so that none can be that of a daemon that starts in between.
	state, err := login.StateDir()
	if err != nil {
		return false, err
	}
	journals := filesIn(state, key(hello.Name), journalSuffix)
	conn, err := sock.Dial(socket)
	switch {
	case err == nil && hello.Intent == wire.IntentCollect:
		return true, errors.Join(conn.Close(), refuse(wire.ReasonRunning))
	case err == nil:
		forwardAgent(socket)
		return handOver(conn, adoption{Hello: hello}), nil
	case !sock.Absent(err):
		return false, err
	}
	for _, path := range journals {
		if err := handRemains(path); err != nil {
			return false, err
		}
	}
	if len(filesIn(state, key(hello.Name), journalSuffix)) > 0 {
		return false, nil // a daemon ended just now
	}
	if hello.Intent == wire.IntentCollect || hello.Launch == nil {
		return true, refuse(wire.ReasonGone)
	}
	return startDaemon(hello, socket)
}

// handOver gives a daemon our stdin and stdout, and reports whether it took them.
func handOver(conn *net.UnixConn, hello adoption) bool {
	defer conn.Close()
	if wire.SendStdio(conn, wire.Message(wire.KindAdopt, 0, hello)) != nil {
		return false
	}
	if _, err := wire.ReadFrame(conn, nil); err != nil {
		// The daemon made the shared descriptors non-blocking.
		_ = errors.Join(syscall.SetNonblock(0, false), syscall.SetNonblock(1, false))
		return false
	}
	go login.Prune(binDir())
	_, _ = io.Copy(io.Discard, conn) // it ends when the daemon lets go
	return true
}

// handRemains sends an ended daemon's journal, and deletes it once that is on record.
func handRemains(path string) error {
	frames := readJournal(path)
	if len(frames) > 0 {
		for _, f := range append(frames, wire.Frame{Kind: wire.KindCaughtUp}) {
			if err := say(f); err != nil {
				return err
			}
		}
	}
	for waiting := len(frames) > 0; waiting; {
		f, err := wire.ReadFrame(os.Stdin, nil)
		if err != nil {
			return err
		}
		waiting = f.Kind != wire.KindAck
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// passKill has the daemon carry out a kill, and tells the proxy how that went.
func passKill(socket string, order wire.Kill) error {
	answer := wire.Frame{Kind: wire.KindDone, Payload: []byte(wire.KillVoid)}
	conn, err := sock.Dial(socket)
	if sock.Absent(err) {
		return say(answer)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	if err := wire.WriteFrame(conn, wire.Message(wire.KindKill, 0, order)); err == nil {
		if f, err := wire.ReadFrame(conn, nil); err == nil { // else it was ending anyway
			answer = f
		}
	}
	_, _ = io.Copy(io.Discard, conn) // a daemon that this emptied lets go once it has ended
	return say(answer)
}

func list() error {
	dir, err := sock.FarDir()
	if err != nil {
		return err
	}
	listing := []wire.Status{}
	for _, socket := range filesIn(dir, wire.DaemonSocket, "") {
		conn, err := sock.Dial(socket)
		if err != nil {
			continue // left by a daemon that was killed
		}
		_ = conn.SetDeadline(time.Now().Add(statusWait)) // it is open
		if status, err := wire.Ask[wire.Status](conn, wire.Frame{Kind: wire.KindStatus}, wire.KindStatus); err == nil {
			listing = append(listing, status)
		}
		conn.Close()
	}
	return say(wire.Message(wire.KindListing, 0, listing))
}
