package connect

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"tethermux/internal/far/journal"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// hasLeftovers reports whether ended daemons of a name have left something for near. Only a journal counts once near has collected.
func hasLeftovers(name string, collected bool) bool {
	has := func(suffix string) bool { return len(places.StateFiles(name, suffix)) > 0 }
	if has(places.JournalSuffix) || collected {
		return has(places.JournalSuffix)
	}
	death, _ := places.FindDeath(name)
	return death != nil || has(places.ScreensSuffix)
}

// collect gives near the journals of a name, and deletes each once it is on record.
func collect(s *link.Stream, c wire.Collection) (leftovers wire.Leftovers, err error) {
	// These are listed before the daemon is looked for, so that none can be that of a daemon which starts in between.
	journals := places.StateFiles(c.Name, places.JournalSuffix)
	left := places.StateFiles(c.Name, "")
	leftovers.Running, err = findRunning(c)
	switch {
	case err != nil:
		return leftovers, err
	case leftovers.Running != nil && (!c.Copy || leftovers.Running.Attached): // An attached daemon's entries are its proxy's to record.
		return leftovers, nil
	case leftovers.Running != nil && leftovers.Running.Daemon == c.Daemon && leftovers.Running.Last <= c.After:
		return leftovers, nil
	case c.Copy:
		journals = places.StateFiles(c.Name, places.JournalSuffix)
	}
	for _, path := range journals {
		if err := sendJournal(s, path, c); err != nil {
			return leftovers, err
		}
	}
	if leftovers.Running == nil {
		leftovers.Death = takeDeath(c.Name, c.Forget)
	}
	if !c.Copy {
		leftovers.Screens = takeScreens(c.Name)
	}
	if c.Prune && !c.Copy && leftovers.Running == nil {
		places.RemoveLostUploads(c.Name)
		for _, path := range left {
			if !strings.HasSuffix(path, places.JournalSuffix) { // One that is still there is not on record.
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
	}
	return leftovers, err
}

func findRunning(c wire.Collection) (*wire.Status, error) {
	var status wire.Status
	conn, err := findDaemon(wire.Target{Name: c.Name}, c.Forget)
	if err == nil {
		status, err = ask(conn, c.Name, wire.SilentAfter, wire.Describe, link.Empty{})
	}
	switch {
	case errors.Is(err, wire.Gone):
		return nil, nil
	case errors.Is(err, wire.Older):
		return &wire.Status{Name: c.Name, Older: true}, nil
	}
	return &wire.Status{Name: status.Name, Daemon: status.Daemon, Attached: status.Attached, Last: status.Last}, err
}

func sendJournal(s *link.Stream, path string, c wire.Collection) error {
	if header, entries, ok := journal.Read(path); ok {
		call := wire.Journal.Open(s.Context(), s.Conn(), wire.JournalRequest{Ended: &header})
		for e := range entries {
			// Near checks each new entry against the panes that the earlier ones left.
			changesPanes := ledger.Starts(e.Method) || e.What == wire.Closed
			if header.Daemon == c.Daemon && e.Number <= c.After && !changesPanes {
				continue
			}
			if link.Send(call.Stream, e) != nil {
				break
			}
		}
		link.Post(call.Stream, wire.Entry{What: wire.Live})
		if _, err := call.Wait(); err != nil {
			return err
		}
	}
	if c.Copy {
		return nil
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// takeScreens returns the last screens that daemons of a name have left, and deletes them.
func takeScreens(name string) (screens []wire.LastScreen) {
	expireScreens()
	for _, path := range places.StateFiles(name, places.ScreensSuffix) {
		screens = append(screens, journal.ReadScreens(path)...)
		os.Remove(path)
	}
	return screens[max(len(screens)-wire.MaxLastScreens, 0):]
}

// expireScreens deletes the last screens that nobody has fetched in time, whatever their workspace.
func expireScreens() {
	for _, path := range places.FilesIn(login.StateDirs(), "", places.ScreensSuffix) {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > wire.LastScreenLife {
			os.Remove(path)
		}
	}
}
