// Package receipt lets the gate tell the user's own requests from a host's claim that they are.
// The user's command leaves a receipt for each request that it has put on record, and the host's
// entry names that. Each is good for one entry.
package receipt

import (
	"fmt"
	"os"
	"path/filepath"

	"tethermux/relay"
)

// Book is the folder of one workspace's receipts.
type Book struct {
	dir string
	// keeps is set if Use leaves a receipt for a later reading of the same entry.
	keeps bool
}

// In returns the book that is kept beside a workspace's audit log.
func In(folder string) Book { return Book{dir: filepath.Join(folder, "receipts")} }

// Keeping returns the book for a copy of a journal, whose entries a proxy will be sent again.
func (b Book) Keeping() Book { return Book{dir: b.dir, keeps: true} }

// describe leaves out the parameters, which the host's journal redacts.
func describe(daemon string, r relay.Request) string {
	return fmt.Sprintf("%s %s %s", daemon, r.Method, r.Surface)
}

// Issue returns a new receipt for a request to a daemon.
func (b Book) Issue(daemon string, request relay.Request) (string, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return "", err
	}
	receipt := string(relay.NewWorkspaceID())
	return receipt, os.WriteFile(filepath.Join(b.dir, receipt), []byte(describe(daemon, request)), 0o600)
}

// Use reports whether a receipt was issued for such a request and has served no entry with another number.
func (b Book) Use(receipt, daemon string, request relay.Request, number uint64) bool {
	if !relay.WorkspaceID(receipt).Valid() { // it is the host's word, and becomes a file name
		return false
	}
	path := filepath.Join(b.dir, receipt)
	issued, err := os.ReadFile(path)
	unused := describe(daemon, request)
	used := fmt.Sprintf("%s entry %d", unused, number)
	switch {
	case err != nil, string(issued) != unused && string(issued) != used:
		return false
	case b.keeps:
		err = os.WriteFile(path, []byte(used), 0o600)
	default:
		err = os.Remove(path)
	}
	return err == nil
}
