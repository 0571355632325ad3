// Package archive is the encoding of what one daemon hands to the next. It keeps bytes that are not
// UTF-8 and pointers that form cycles, and is quick enough to run after every change.
//
// One function both saves and loads a type, by naming its fields in order:
//
//	func (p *Pane) Archive(a *archive.Archive) {
//		archive.Int(a, &p.Cols, &p.Rows)
//		a.String(&p.Dir)
//	}
//
// That order is a stored format. To change it, raise Version, and name the new field only if a.Version has it.
package archive

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"
)

// Version is the format that Save writes. Load reads it and every earlier one.
const Version = 1

// longString is the length from which a string goes to the Shelf, if there is one.
const longString = 1 << 10

// Shelf keeps long strings apart from the archives that name them, so that each is written once however often it is saved.
type Shelf interface {
	// Put returns the number under which the text is kept. It is not 0.
	Put(text string) uint64
	// Get returns a text, or false if there is none under that number.
	Get(number uint64) (string, bool)
}

// Archive is a save or a load that is under way.
type Archive struct {
	// Version is that of the data.
	Version int
	// Loading is false in a save, which changes no field.
	Loading bool

	data  []byte
	shelf Shelf
	// A pointer is saved as its place in the order in which they were first met, counted from 1.
	places   map[unsafe.Pointer]int
	pointers []any
}

var errDamaged = errors.New("it is damaged")

// savers spares each save the growing of a map.
var savers = sync.Pool{New: func() any { return &Archive{Version: Version, places: map[unsafe.Pointer]int{}} }}

// Save appends the fields that fields names to dst. The shelf may be nil.
func Save(dst []byte, shelf Shelf, fields func(*Archive)) []byte {
	a := savers.Get().(*Archive)
	a.data, a.shelf = dst, shelf
	Int(a, &a.Version)
	fields(a)
	dst, a.data, a.shelf = a.data, nil, nil
	clear(a.places)
	savers.Put(a)
	return dst
}

// Load sets the fields that fields names, which must be zero. They share no memory with data.
func Load(data []byte, shelf Shelf, fields func(*Archive)) (err error) {
	// Damaged data shows as a panic, here or in whatever uses the fields, which spares every field a check.
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", errDamaged, value)
		}
	}()
	a := &Archive{Loading: true, data: data, shelf: shelf}
	Int(a, &a.Version)
	if a.Version > Version {
		return fmt.Errorf("it has version %d, and this release reads up to %d", a.Version, Version)
	}
	fields(a)
	if len(a.data) > 0 {
		return fmt.Errorf("%w: %d bytes are left over", errDamaged, len(a.data))
	}
	return nil
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// Int saves or loads integers.
func Int[T integer](a *Archive, fields ...*T) {
	for _, field := range fields {
		if !a.Loading {
			a.data = binary.AppendVarint(a.data, int64(*field))
			continue
		}
		n, size := binary.Varint(a.data)
		if size <= 0 {
			panic("a number is cut short")
		}
		*field = T(n)
		a.data = a.data[size:]
	}
}

// length saves n, or loads a count of things that each take at least a byte.
func (a *Archive) length(n int) int {
	Int(a, &n)
	if a.Loading && (n < 0 || n > len(a.data)) {
		panic("a length is out of range")
	}
	return n
}

// take returns the bytes that follow their length.
func (a *Archive) take() []byte {
	n := a.length(0)
	taken := a.data[:n]
	a.data = a.data[n:]
	return taken
}

// Bool saves or loads booleans.
func (a *Archive) Bool(fields ...*bool) {
	for _, field := range fields {
		n := 0
		if *field {
			n = 1
		}
		Int(a, &n)
		if a.Loading {
			*field = n != 0
		}
	}
}

// Bytes saves or loads bytes.
func (a *Archive) Bytes(field *[]byte) {
	if a.Loading {
		*field = append([]byte(nil), a.take()...)
		return
	}
	a.length(len(*field))
	a.data = append(a.data, *field...)
}

// String saves or loads strings.
func (a *Archive) String(fields ...*string) {
	for _, field := range fields {
		a.Text(field)
	}
}

// Text is String for one, in the form that Slice and Map take.
func (a *Archive) Text(field *string) {
	var number uint64
	if !a.Loading && a.shelf != nil && len(*field) >= longString {
		number = a.shelf.Put(*field)
	}
	Int(a, &number)
	switch {
	case a.Loading && number == 0:
		*field = string(a.take())
	case a.Loading:
		text, found := a.shelf.Get(number)
		if !found {
			panic("a long string is missing")
		}
		*field = text
	case number == 0:
		a.length(len(*field))
		a.data = append(a.data, *field...)
	}
}

// Time saves or loads times, without their zones.
func (a *Archive) Time(fields ...*time.Time) {
	for _, field := range fields {
		var nanoseconds int64
		if !field.IsZero() {
			nanoseconds = field.UnixNano()
		}
		Int(a, &nanoseconds)
		if a.Loading && nanoseconds != 0 {
			*field = time.Unix(0, nanoseconds)
		}
	}
}

// JSON saves or loads plain data by the names of its fields, so that those may come and go without a new Version.
// The names and types of its fields are then a stored format, even if the type is also one of the protocol's.
func JSON[T any](a *Archive, field *T) {
	if !a.Loading {
		text, _ := json.Marshal(field) // it is plain data
		a.Bytes(&text)
	} else if err := json.Unmarshal(a.take(), field); err != nil {
		panic(err)
	}
}

// Slice saves or loads a slice, with each for its elements. An empty one is loaded as nil.
func Slice[S ~[]T, T any](a *Archive, field *S, each func(*T)) {
	if n := a.length(len(*field)); a.Loading && n > 0 {
		*field = make(S, n)
	}
	for i := range *field {
		each(&(*field)[i])
	}
}

// Map saves or loads a map, with each for its entries. A load adds to the map, and makes it if that is needed.
func Map[M ~map[K]V, K comparable, V any](a *Archive, field *M, each func(*K, *V)) {
	n := a.length(len(*field))
	if n == 0 {
		return
	}
	if !a.Loading {
		var key K
		var value V
		for key, value = range *field {
			each(&key, &value)
		}
		return
	}
	if *field == nil {
		*field = make(M, n)
	}
	for range n {
		var key K
		var value V
		each(&key, &value)
		(*field)[key] = value
	}
}

// Pointer saves or loads a pointer, which may be nil. It calls fields only where it first meets one,
// so pointers that were equal are loaded equal.
func Pointer[T any](a *Archive, field **T, fields func(*T, *Archive)) {
	place, met := a.places[unsafe.Pointer(*field)]
	if !a.Loading && !met && *field != nil {
		place = len(a.places) + 1
		a.places[unsafe.Pointer(*field)] = place
	}
	Int(a, &place)
	switch {
	case place == 0 || met:
	case !a.Loading:
		fields(*field, a)
	case place <= len(a.pointers):
		*field = a.pointers[place-1].(*T)
	default:
		*field = new(T)
		a.pointers = append(a.pointers, *field)
		fields(*field, a)
	}
}

// Pointers is Slice for pointers.
func Pointers[S ~[]*T, T any](a *Archive, field *S, fields func(*T, *Archive)) {
	Slice(a, field, func(element **T) { Pointer(a, element, fields) })
}
