package daemon

import (
	"errors"
	"os"

	"tethermux/internal/far/journal"
	"tethermux/internal/far/login"
	"tethermux/internal/shared/wire"
)

// peek sends copies of a workspace's journals, and then its daemon's status, which is empty if none runs.
// It reads the files, so it needs nothing new of a daemon. Nothing is acknowledged or deleted.
func peek(hello wire.Hello) error {
	var status wire.Status
	conn, err := findDaemon(hello, statusTimeout)
	if err == nil {
		defer conn.Close()
		status, err = wire.Ask[wire.Status](conn, wire.Frame{Kind: wire.KindStatus}, wire.KindStatus)
	}
	switch {
	case errors.Is(err, errNoDaemon):
		tellLoss(hello)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return notAnswering(hello.Name)
	case err != nil:
		return err
	}
	// An attached daemon's entries are its proxy's to record.
	if !status.Attached {
		for _, path := range filesIn(login.StateDirs(), key(hello.Name), journalSuffix) {
			if _, err := copyJournal(path); err != nil {
				return err
			}
		}
	}
	return reply(wire.Message(wire.KindStatus, 0, status))
}

// copyJournal sends a journal and marks its end, unless it is empty.
func copyJournal(path string) (sent bool, err error) {
	for f := range journal.Read(path) {
		sent = true
		if err := reply(f); err != nil {
			return true, err
		}
	}
	if sent {
		err = reply(wire.Frame{Kind: wire.KindCaughtUp})
	}
	return sent, err
}
