// Package receipt lets the gate tell the user's own requests from a host's claim that they are.
//
// A command that may change something first leaves a receipt, and the host's entries name that. The receipt is a file
// whose first line has the daemon and the methods that the command can lead to. The command keeps it locked while it runs,
// adds the number of each entry that it has put on record, and adds a last line once it has heard of them all.
package receipt

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"tethermux/relay"
)

const (
	wholeLine = "whole"
	// pollInterval paces the looks at a receipt whose command is about to hear of an entry.
	pollInterval = time.Millisecond
)

// Book is the folder of one workspace's receipts.
type Book struct{ dir string }

// In returns the book that is kept beside a workspace's audit log.
func In(folder string) Book { return Book{dir: filepath.Join(folder, "receipts")} }

// Receipt is one that its command still holds.
type Receipt struct {
	file *os.File
	used bool
}

// Issue returns a receipt for requests of these methods to a daemon.
func (b Book) Issue(daemon string, methods []relay.Method) (*Receipt, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(b.dir, string(relay.NewWorkspaceID())), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // Without locks, the gate records a change that the command has yet to.
	scope := []string{daemon}
	for _, method := range methods {
		scope = append(scope, string(method))
	}
	if _, err := fmt.Fprintln(file, strings.Join(scope, " ")); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return &Receipt{file: file}, nil
}

// Name is what the host's entries call the receipt.
func (r *Receipt) Name() string { return filepath.Base(r.file.Name()) }

// Recorded notes that the request of an entry is in the audit log.
func (r *Receipt) Recorded(entry uint64) error {
	r.used = true
	_, err := fmt.Fprintln(r.file, entry)
	return err
}

// Close ends the command's hold. With whole, the command has heard of every change that it made, and the receipt is good for no other.
func (r *Receipt) Close(whole bool) {
	switch {
	case whole && !r.used:
		os.Remove(r.file.Name())
	case whole:
		fmt.Fprintln(r.file, wholeLine)
	default:
		_ = os.Chtimes(r.file.Name(), time.Time{}, time.Now()) // RemoveOlder goes by when the command ended.
	}
	r.file.Close()
}

// Cover is what a receipt says of an entry.
type Cover int

const (
	// None means that no command of the user's can have made the entry.
	None Cover = iota
	// Recorded means that the command has put its request on record.
	Recorded
	// Unrecorded means that the command may have made it, and has not heard of it.
	Unrecorded
)

// stored is a receipt as the gate finds it.
type stored struct {
	scope       []string
	entries     []uint64
	held, whole bool
}

func (b Book) read(name string) (s stored, ok bool) {
	if !relay.WorkspaceID(name).Valid() { // It is the host's word, and becomes a file name.
		return s, false
	}
	file, err := os.Open(filepath.Join(b.dir, name))
	if err != nil {
		return s, false
	}
	defer file.Close()
	s.held = errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	text, err := io.ReadAll(file)
	scope, rest, _ := strings.Cut(string(text), "\n")
	s.scope = strings.Fields(scope)
	for word := range strings.FieldsSeq(rest) {
		entry, _ := strconv.ParseUint(word, 10, 64)
		s.entries = append(s.entries, entry)
		s.whole = word == wholeLine
	}
	return s, err == nil && len(s.scope) > 0
}

// Covers says whether the receipt of this name is good for an entry of a daemon's. An entry can overtake the word
// that its command gets, and that word may never come, so Covers waits at most so long for a command that still runs.
func (b Book) Covers(name, daemon string, method relay.Method, entry uint64, limit time.Duration) Cover {
	for deadline := time.Now().Add(limit); ; time.Sleep(pollInterval) {
		s, ok := b.read(name)
		switch {
		case !ok || s.scope[0] != daemon || !slices.Contains(s.scope[1:], string(method)):
			return None
		case slices.Contains(s.entries, entry):
			return Recorded
		case s.whole:
			return None
		case !s.held || time.Now().After(deadline):
			return Unrecorded
		}
	}
}

// RemoveSpent removes a receipt whose command has ended, and has no entry after an acknowledged one. It reports whether the receipt is gone.
func (b Book) RemoveSpent(name string, acknowledged uint64) bool {
	s, ok := b.read(name)
	if !ok {
		return true
	}
	if !s.whole || slices.Max(s.entries) > acknowledged {
		return false
	}
	return os.Remove(filepath.Join(b.dir, name)) == nil
}

// RemoveOlder removes the receipts of commands that had ended by a time, whose entries must all be acknowledged.
func (b Book) RemoveOlder(ended time.Time) {
	entries, _ := os.ReadDir(b.dir) // A missing folder holds nothing.
	for _, entry := range entries {
		info, err := entry.Info()
		if s, _ := b.read(entry.Name()); err == nil && !s.held && info.ModTime().Before(ended) {
			os.Remove(filepath.Join(b.dir, entry.Name()))
		}
	}
}
