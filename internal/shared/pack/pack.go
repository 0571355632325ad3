// Package pack is the tar stream in which the host sends the files of `tethermux get`.
//
// Its first entry has the totals. The others are named by the position of their PATH on the command
// line, as in "0" and "0/src/main.go", so the host never chooses the name of a copy.
package pack

import (
	"fmt"
	"strings"
	"unicode"
)

// Command is the argument with which the host binary writes an archive.
const Command = "pack"

// The limits of one archive. They are there to stop a host that never ends one.
const (
	MaxEntries = 1_000_000
	MaxBytes   = 256 << 30
)

// Entry types. The last two are in the range that tar leaves to each program.
const (
	TypeFile    = '0'
	TypeLink    = '2'
	TypeFolder  = '5'
	TypeSpecial = '6'
	// TypeTotals has the number of entries and of bytes as its link name.
	TypeTotals = 'T'
	// TypeUnreadable has the reason as its link name.
	TypeUnreadable = 'U'
)

// Totals measure an archive.
type Totals struct{ Entries, Bytes int64 }

// Check returns an error if the totals are past a limit.
func (t Totals) Check() error {
	switch {
	case t.Entries > MaxEntries:
		return fmt.Errorf("one get takes at most %d files and folders", MaxEntries)
	case t.Bytes > MaxBytes:
		return fmt.Errorf("one get takes at most %d GiB", MaxBytes>>30)
	}
	return nil
}

// IsGit reports whether some file system takes a name for ".git". What is in there can make git run any command.
func IsGit(name string) bool {
	// HFS+ ignores format characters, and Windows drives ignore a stream's name and last dots and spaces.
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}
