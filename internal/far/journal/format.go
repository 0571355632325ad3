package journal

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"iter"
	"os"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file is the stored format of journals and last screens. A file is a series of records: a kind in
// one byte, four unused bytes, a big-endian length in four, and the content. Every release reads what earlier ones wrote.

// version is that of the journals which this release writes. In version 1, a request that asked for a verdict had a number but no entry.
const version = 2

// The kinds of record.
const (
	kindHeader byte = 3   // the wire.Welcome from before the first entry, with the journal's version
	kindEntry  byte = 20  // a wire.Entry in its binary form
	kindScreen byte = 140 // a wire.LastScreen
)

const (
	recordHeaderSize = 9
	maxRecord        = relay.MaxRequest + 4<<20
)

type record struct {
	kind    byte
	content []byte
}

func (r record) size() int64 { return int64(recordHeaderSize + len(r.content)) }

func (r record) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint32(append(b, r.kind, 0, 0, 0, 0), uint32(len(r.content)))
	return append(b, r.content...)
}

func headerRecord(header wire.Welcome) record {
	header.Version = version
	content, _ := json.Marshal(header) // It is plain data.
	return record{kindHeader, content}
}

func entryRecord(e wire.Entry) record {
	content, _ := e.MarshalBinary() // It is plain data.
	return record{kindEntry, content}
}

// entry reports false for a record of another kind, or a damaged one.
func (r record) entry() (e wire.Entry, ok bool) {
	if r.kind != kindEntry {
		return e, false
	}
	err := e.UnmarshalBinary(r.content)
	return e, err == nil
}

// readRecords stops at a record that a crash has torn.
func readRecords(from io.Reader) iter.Seq[record] {
	return func(yield func(record) bool) {
		for r := bufio.NewReader(from); ; {
			var header [recordHeaderSize]byte
			_, err := io.ReadFull(r, header[:])
			size := binary.BigEndian.Uint32(header[5:])
			if err != nil || size > maxRecord {
				return
			}
			content := make([]byte, size)
			if _, err := io.ReadFull(r, content); err != nil || !yield(record{header[0], content}) {
				return
			}
		}
	}
}

// recordsAt yields nothing for a file that is gone.
func recordsAt(path string) iter.Seq[record] {
	return func(yield func(record) bool) {
		if open, err := os.Open(path); err == nil {
			defer open.Close()
			readRecords(open)(yield)
		}
	}
}

// Read returns the header and the entries of a stored journal, as this release would have written them.
// It reports false if the file is gone or has no header.
func Read(path string) (header wire.Welcome, entries iter.Seq[wire.Entry], ok bool) {
	for r := range recordsAt(path) {
		ok = r.kind == kindHeader && json.Unmarshal(r.content, &header) == nil
		break
	}
	entries = func(yield func(wire.Entry) bool) {
		for r := range recordsAt(path) {
			if e, ok := r.entry(); ok && !yield(e) {
				return
			}
		}
	}
	if header.Version == 1 {
		entries = withWithdrawn(entries)
	}
	return header, entries, ok
}

// withWithdrawn adds an entry for each request of a version 1 journal that got no verdict, so that its number is no gap.
func withWithdrawn(entries iter.Seq[wire.Entry]) iter.Seq[wire.Entry] {
	return func(yield func(wire.Entry) bool) {
		var withdrawn []uint64 // One request asked at a time, so these ascend.
		for e := range entries {
			if e.Supersedes != 0 {
				withdrawn = append(withdrawn, e.Supersedes)
			}
		}
		for e := range entries {
			for ; len(withdrawn) > 0 && withdrawn[0] < e.Number; withdrawn = withdrawn[1:] {
				if !yield(wire.Entry{Number: withdrawn[0]}.Withdraw()) {
					return
				}
			}
			if !yield(e) {
				return
			}
		}
	}
}

// WriteScreens stores the last screens of a workspace that has ended.
func WriteScreens(path string, screens []wire.LastScreen) error {
	var data []byte
	for _, last := range screens {
		content, _ := json.Marshal(last) // It is plain data.
		data = record{kindScreen, content}.append(data)
	}
	return os.WriteFile(path, data, 0o600)
}

// ReadScreens returns what WriteScreens was given, as far as it can be read.
func ReadScreens(path string) (screens []wire.LastScreen) {
	for r := range recordsAt(path) {
		var last wire.LastScreen
		if r.kind == kindScreen && json.Unmarshal(r.content, &last) == nil {
			screens = append(screens, last)
		}
	}
	return screens
}
