package saved

import (
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"tethermux/internal/shared/archive"
)

const (
	documentKey = "document"
	shelfPrefix = "text "
)

// Document is an archive that is saved often and may hold long strings, such as paste buffers. Each of those
// is written only once. It has a store to itself, and is not safe for concurrent use.
type Document struct {
	store *Store
	// shelved has the long strings of the last save, and named those of the one under way.
	shelved, named map[stringID]uint64
	last           uint64
	failed         bool
	buffer         []byte
}

// stringID tells strings apart without reading them, which is sound because they never change.
type stringID struct {
	start *byte
	size  int
}

// NewDocument returns the document that a store holds.
func NewDocument(store *Store) *Document { return &Document{store: store} }

// Save replaces the document, or leaves it whole if the store fails.
func (d *Document) Save(fields func(*archive.Archive)) {
	d.named, d.failed = map[stringID]uint64{}, false
	d.buffer = archive.Save(d.buffer[:0], d, fields)
	if d.failed {
		return
	}
	changes := []Change{{documentKey, d.buffer}}
	for id, number := range d.shelved {
		if d.named[id] == 0 {
			changes = append(changes, Change{Key: shelfKey(number)})
		}
	}
	if written := d.store.Write(changes...); written {
		d.shelved = d.named
	}
}

// Load sets the fields that were saved last. It must come before any Save.
func (d *Document) Load(fields func(*archive.Archive)) error {
	// Every text counts as shelved under an id that no string has, so the next save deletes those that Get did not claim.
	d.shelved = map[stringID]uint64{}
	for _, key := range d.store.Keys(shelfPrefix) {
		number, _ := strconv.ParseUint(strings.TrimPrefix(key, shelfPrefix), 10, 64) // shelfKey wrote it
		d.shelved[unclaimed(number)] = number
		d.last = max(d.last, number)
	}
	if err := archive.Load(d.store.Get(documentKey), d, fields); err != nil {
		return fmt.Errorf("load the saved %s: %w", d.store.name, err)
	}
	return nil
}

func unclaimed(number uint64) stringID { return stringID{size: int(number)} }

func shelfKey(number uint64) string { return shelfPrefix + strconv.FormatUint(number, 10) }

// Put implements archive.Shelf.
func (d *Document) Put(text string) uint64 {
	id := stringID{unsafe.StringData(text), len(text)}
	if d.shelved[id] == 0 {
		d.last++
		if written := d.store.Write(Change{shelfKey(d.last), []byte(text)}); !written {
			d.failed = true
			return d.last
		}
		if d.shelved == nil {
			d.shelved = map[stringID]uint64{}
		}
		d.shelved[id] = d.last
	}
	d.named[id] = d.shelved[id]
	return d.named[id]
}

// Get implements archive.Shelf.
func (d *Document) Get(number uint64) (string, bool) {
	text := string(d.store.Get(shelfKey(number)))
	// A text that is named twice is loaded as two strings, and only the first may own its place on the shelf.
	if d.shelved[unclaimed(number)] != 0 {
		delete(d.shelved, unclaimed(number))
		d.shelved[stringID{unsafe.StringData(text), len(text)}] = number
	}
	return text, text != ""
}
