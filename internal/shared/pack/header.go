package pack

import (
	"encoding/binary"
	"fmt"
	"io/fs"
)

// Headers are written here in GNU tar's format, because archive/tar brings in os/user, whose
// start-up every tmux call would pay for.

const (
	blockSize = 512
	// textField is the room for a name or a link name.
	textField = 100
	// typeLongName has the next entry's name as its content.
	typeLongName = 'L'
)

type header struct {
	name, link string
	kind       byte
	mode       fs.FileMode
	size       int64
}

func (h header) appendTo(out []byte) []byte {
	if len(h.name) > textField {
		out = header{name: "long", kind: typeLongName, size: int64(len(h.name))}.appendTo(out)
		out = append(append(out, h.name...), padding(int64(len(h.name)))...)
	}
	var block [blockSize]byte
	copy(block[:textField], h.name)
	copy(block[100:], fmt.Sprintf("%07o", uint32(h.mode.Perm())))
	block[124] = 0x80 // the size is binary, and so has no limit of 8 GiB
	binary.BigEndian.PutUint64(block[128:], uint64(h.size))
	copy(block[148:], "        ")
	block[156] = h.kind
	copy(block[157:157+textField], h.link)
	copy(block[257:], "ustar  ")
	sum := 0
	for _, b := range block {
		sum += int(b)
	}
	copy(block[148:], fmt.Sprintf("%06o\x00", sum))
	return append(out, block[:]...)
}

var zeros [2 * blockSize]byte

// padding fills the last block of so much content.
func padding(size int64) []byte { return zeros[:-size&(blockSize-1)] }
