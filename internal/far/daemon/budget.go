package daemon

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"tethermux/relay"
)

// keptHead is enough of a refused request to find its id and method in.
const keptHead = 512

// budget is the one allowance that all queued and partly read requests share.
type budget struct {
	mu   sync.Mutex
	used int
}

func (b *budget) take(n int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > relay.MaxRequest-b.used {
		return false
	}
	b.used += n
	return true
}

func (b *budget) release(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= n
}

// read returns a request without its line end or, as soon as the budget is spent, only its start.
// The caller releases the length of a whole line.
func (b *budget) read(r io.Reader) (line []byte, whole bool, err error) {
	line = []byte{}
	buf := make([]byte, 32<<10)
	// held is what may be the final line end, and so is not charged yet.
	held := 0
	for {
		n, err := r.Read(buf[held:])
		data := buf[:held+n]
		body := bytes.TrimSuffix(bytes.TrimSuffix(data, []byte("\n")), []byte("\r"))
		if !b.take(len(body)) {
			b.release(len(line))
			head := slices.Concat(line[:min(len(line), keptHead)], body[:min(len(body), keptHead)])
			return head[:min(len(head), keptHead)], false, nil
		}
		line = append(line, body...)
		held = copy(buf, data[len(body):])
		switch {
		case errors.Is(err, io.EOF):
			return line, true, nil
		case err != nil:
			b.release(len(line))
			return nil, false, err
		}
	}
}
