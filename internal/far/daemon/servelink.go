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

	"tethermux/internal/far/journal"
	"tethermux/internal/far/login"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

const (
	// maxOffers bounds the tries to find a daemon that is not ending, and did not lose its socket to another.
	maxOffers = 5
	// offerTimeout is how long a daemon gets to take a link, and killTimeout to carry out a kill and end.
	offerTimeout = 5 * time.Second
	killTimeout  = 20 * time.Second
	// statusTimeout is how long `ls` waits for one daemon.
	statusTimeout = 3 * time.Second
)

var errNotAnswering = errors.New("the workspace's daemon is not answering")

// ServeLink serves one connection on stdin and stdout: it hands it to its workspace's
// daemon, which it starts if need be, and stays until the daemon is done with it.
func ServeLink() error {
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
		err = route(hello)
	}
	// A refusal would end a proxy that is reconnecting, and a stuck daemon may come back.
	if err == nil || errors.Is(err, errNotAnswering) && hello.Daemon != "" {
		return err
	}
	return reply(wire.Message(wire.KindRefusal, 0, refusalOf(err)))
}

func reply(f wire.Frame) error { return wire.WriteFrame(os.Stdout, f) }

func refuse(reason wire.Reason) error {
	return reply(wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: reason}))
}

func refusalOf(err error) wire.Refusal {
	return wire.Refusal{Reason: wire.ReasonFailed, Message: err.Error(), Hint: fault.Hint(err)}
}

func route(hello wire.Hello) error {
	switch hello.Intent {
	case wire.IntentProbe:
		claude := launch.Claude(launch.ClaudeOptions{Program: hello.Claude})
		if hello.Launch != nil {
			claude = hello.Launch.Spec
		}
		return reply(wire.Message(wire.KindChecks, 0, login.Checks(context.Background(), binDir(), hello.Term, claude)))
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
		done, err := offerLink(hello, socket)
		if done || err != nil {
			return err
		}
	}
	return fault.New("see crash.log in ~/.local/state/tethermux on the host", "the workspace's daemon keeps ending before it answers")
}

// offerLink makes one try, and reports whether the connection has been dealt with.
func offerLink(hello wire.Hello, socket string) (done bool, err error) {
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
		_ = conn.SetDeadline(time.Now().Add(offerTimeout)) // it is open
		return handOver(conn, linkOffer{Hello: hello})
	case !sock.Absent(err):
		return false, err
	}
	for _, path := range journals {
		if err := sendJournal(path); err != nil {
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

// handOver gives a daemon our stdin and stdout, and reports whether it took them before conn's deadline.
func handOver(conn *net.UnixConn, offer linkOffer) (bool, error) {
	defer conn.Close()
	err := wire.SendStdio(conn, wire.Message(wire.KindAdopt, 0, offer))
	if err == nil {
		_, err = wire.ReadFrame(conn, nil)
	}
	if err != nil {
		// The daemon may have made the shared descriptors non-blocking.
		_ = errors.Join(syscall.SetNonblock(0, false), syscall.SetNonblock(1, false))
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return false, notAnswering()
		}
		return false, nil
	}
	_ = conn.SetDeadline(time.Time{}) // it is open
	go login.Prune(binDir())
	_, _ = io.Copy(io.Discard, conn) // it ends when the daemon lets go
	return true, nil
}

func notAnswering() error {
	return fault.New("it may be stopped, or waiting for a disk; its panes are still there, so try again later", "%w", errNotAnswering)
}

// sendJournal sends an ended daemon's journal, and deletes it once that is on record.
func sendJournal(path string) error {
	frames := journal.Read(path)
	if len(frames) > 0 {
		for _, f := range append(frames, wire.Frame{Kind: wire.KindCaughtUp}) {
			if err := reply(f); err != nil {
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
		return reply(answer)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(killTimeout))                // it is open
	_ = wire.WriteFrame(conn, wire.Message(wire.KindKill, 0, order)) // if that fails, so does the read
	f, err := wire.ReadFrame(conn, nil)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return notAnswering()
	}
	if err == nil { // else it was ending anyway
		answer = f
	}
	_, _ = io.Copy(io.Discard, conn) // a daemon that this emptied lets go once it has ended
	return reply(answer)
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
		_ = conn.SetDeadline(time.Now().Add(statusTimeout)) // it is open
		if status, err := wire.Ask[wire.Status](conn, wire.Frame{Kind: wire.KindStatus}, wire.KindStatus); err == nil {
			listing = append(listing, status)
		}
		conn.Close()
	}
	return reply(wire.Message(wire.KindListing, 0, listing))
}
