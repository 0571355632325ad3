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
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
)

const (
	// maxOffers bounds the tries to find a daemon that is not ending, and did not lose its socket to another.
	maxOffers = 5
	// offerTimeout is how long a daemon gets to take a link, and killTimeout to carry out a kill and end.
	offerTimeout = 5 * time.Second
	killTimeout  = 20 * time.Second
)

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
	if err == nil {
		return nil
	}
	return reply(wire.Message(wire.KindRefusal, 0, refusalOf(err)))
}

func reply(f wire.Frame) error { return wire.WriteFrame(os.Stdout, f) }

func refuse(reason wire.Reason) error {
	return reply(wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: reason}))
}

func refusalOf(err error) wire.Refusal {
	refusal := wire.Refusal{Reason: wire.ReasonFailed, Message: err.Error(), Hint: fault.Hint(err)}
	if errors.Is(err, errNotAnswering) || errors.Is(err, errOtherNode) {
		refusal.Reason = wire.ReasonUnreachable
	} else if errors.Is(err, errNoDaemon) {
		refusal.Reason = wire.ReasonGone
	}
	return refusal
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
		listing, err := listWorkspaces()
		if err != nil {
			return err
		}
		return reply(wire.Message(wire.KindListing, 0, listing))
	case wire.IntentPeek:
		return peek(hello)
	case wire.IntentSide:
		return passSide(hello.Name)
	case wire.IntentWatch:
		return passWatches(hello.Names)
	case wire.IntentAttach, wire.IntentCollect:
	default:
		return fmt.Errorf("%w: unknown intent %q", wire.ErrProtocol, hello.Intent)
	}
	for _, order := range hello.Kills {
		if err := passKill(hello, order); err != nil {
			return err
		}
	}
	offer := linkOffer{Hello: hello}
	if hello.Launch != nil {
		proceed, err := prepareLaunch(&offer)
		if !proceed || err != nil {
			return err
		}
	}
	for range maxOffers {
		done, err := offerLink(offer)
		if done || err != nil {
			return err
		}
	}
	return fault.New("see crash.log in ~/.local/state/tethermux on the host", "the workspace's daemon keeps ending before it answers")
}

// offerLink makes one try, and reports whether the connection has been dealt with.
func offerLink(offer linkOffer) (done bool, err error) {
	hello := offer.Hello
	// Listed before the daemon is looked for, so that none can be that of a daemon that starts in between.
	journals := filesIn(login.StateDirs(), key(hello.Name), journalSuffix)
	conn, err := findDaemon(hello, offerTimeout)
	switch {
	case err == nil && hello.Intent == wire.IntentCollect:
		return true, errors.Join(conn.Close(), refuse(wire.ReasonRunning))
	case err == nil:
		if hello.Launch == nil || !hello.Launch.Exclusive { // a link that will be refused must not take the agent
			forwardAgent(conn.RemoteAddr().String())
		}
		return handOver(conn, offer)
	case !errors.Is(err, errNoDaemon):
		return false, err
	}
	for _, path := range journals {
		if err := sendJournal(path); err != nil {
			return false, err
		}
	}
	if len(filesIn(login.StateDirs(), key(hello.Name), journalSuffix)) > 0 {
		return false, nil // a daemon ended just now
	}
	if err := sendScreens(hello.Name); err != nil {
		return false, err
	}
	tellLoss(hello)
	if hello.Intent == wire.IntentCollect || hello.Launch == nil {
		return true, refuse(wire.ReasonGone)
	}
	return startDaemon(hello)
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
			return false, notAnswering(offer.Name)
		}
		return false, nil
	}
	_ = conn.SetDeadline(time.Time{}) // it is open
	go login.Prune(binDir())
	_, _ = io.Copy(io.Discard, conn) // it ends when the daemon lets go
	return true, nil
}

// sendJournal sends an ended daemon's journal, and deletes it once that is on record.
func sendJournal(path string) error {
	waiting, err := copyJournal(path)
	if err != nil {
		return err
	}
	for waiting {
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
func passKill(hello wire.Hello, order wire.Kill) error {
	answer := wire.Frame{Kind: wire.KindDone, Payload: []byte(wire.KillVoid)}
	conn, err := findDaemon(hello, offerTimeout)
	if errors.Is(err, errNoDaemon) {
		return reply(answer)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(killTimeout))                // it is open
	_ = wire.WriteFrame(conn, wire.Message(wire.KindKill, 0, order)) // if that fails, so does the read
	f, err := wire.ReadFrame(conn, nil)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("%w; it carries out the kill if it comes back", notAnswering(hello.Name))
	}
	if err == nil { // else it was ending anyway
		answer = f
	}
	_, _ = io.Copy(io.Discard, conn) // a daemon that this emptied lets go once it has ended
	return reply(answer)
}
