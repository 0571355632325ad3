// Package receipt lets the gate tell the user's own requests from a host's claim that they are.
//
// A command that may change something first leaves a receipt, and the host's entries name that. The receipt is a file
// whose first line has the daemon, the most changes that the command can make, and their methods. The command keeps it locked
// while it runs, adds the number of each entry that it has put on record, and adds a line once it has heard of them all.
// The gate adds each entry that it has had to put on record in the command's place.
package receipt

import (
	"errors"
	"fmt"
	"io"
	"maps"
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
	// gatePrefix comes before a number that the gate has added.
	gatePrefix = "gate:"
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

// Issue returns a receipt for at most so many requests of these methods to a daemon.
func (b Book) Issue(daemon string, most int, methods []relay.Method) (*Receipt, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(b.dir, string(relay.NewWorkspaceID())), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // Without locks, the gate records a change that the command has yet to.
	scope := []string{daemon, strconv.Itoa(most)}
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
		_ = os.Chtimes(r.file.Name(), time.Time{}, time.Now()) // The receipt expires by when the command ended.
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
	daemon  string
	most    int
	methods []string
	entries map[uint64]Cover
	// ended is when the command did, unless it still holds the receipt.
	ended       time.Time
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
	info, statErr := file.Stat()
	text, err := io.ReadAll(file)
	first, rest, _ := strings.Cut(string(text), "\n")
	scope := strings.Fields(first)
	if statErr != nil || err != nil || len(scope) < 2 {
		return s, false
	}
	s.daemon, s.methods, s.ended = scope[0], scope[2:], info.ModTime()
	s.most, _ = strconv.Atoi(scope[1]) // Issue wrote it.
	s.entries = map[uint64]Cover{}
	for word := range strings.FieldsSeq(rest) {
		number, byGate := strings.CutPrefix(word, gatePrefix)
		switch entry, _ := strconv.ParseUint(number, 10, 64); {
		case word == wholeLine:
			s.whole = true
		case byGate:
			s.entries[entry] = Unrecorded
		default:
			s.entries[entry] = Recorded
		}
	}
	return s, true
}

// Claim is a host's word that an entry of a daemon's is the doing of a command.
type Claim struct {
	Receipt, Daemon string
	Method          relay.Method
	Entry           uint64
	// Since, if it is set, is a time before which that command cannot have ended.
	Since time.Time
}

// Take says whether a claim's receipt is good for it, and counts the entry against the receipt. An entry can overtake the word
// that its command gets, and that word may never come, so Take waits at most so long for a command that still runs.
func (b Book) Take(c Claim, limit time.Duration) Cover {
	for deadline := time.Now().Add(limit); ; time.Sleep(pollInterval) {
		s, ok := b.read(c.Receipt)
		switch {
		case !ok || s.daemon != c.Daemon || !slices.Contains(s.methods, string(c.Method)):
			return None
		case s.entries[c.Entry] != None:
			return s.entries[c.Entry]
		case s.whole || len(s.entries) >= s.most || !s.held && s.ended.Before(c.Since):
			return None
		case !s.held || time.Now().After(deadline):
			b.count(c, s.ended)
			return Unrecorded
		}
	}
}

// count adds an entry for the gate. If that fails the disk is full, and the gate takes no entry until it has room again.
func (b Book) count(c Claim, ended time.Time) {
	if file, err := os.OpenFile(filepath.Join(b.dir, c.Receipt), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintf(file, "%s%d\n", gatePrefix, c.Entry)
		file.Close()
		_ = os.Chtimes(file.Name(), time.Time{}, ended)
	}
}

// RemoveSpent removes a receipt whose command has ended, and has no entry after an acknowledged one. It reports whether the receipt is gone.
func (b Book) RemoveSpent(name string, acknowledged uint64) bool {
	s, ok := b.read(name)
	if !ok {
		return true
	}
	if !s.whole || slices.Max(slices.Collect(maps.Keys(s.entries))) > acknowledged {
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
