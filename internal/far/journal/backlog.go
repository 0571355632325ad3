package journal

import (
	"time"

	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// maxShort is the size up to which a journal is loaded and sent at once: half a second at 2 Mbit/s.
const maxShort = 128 << 10

// Backlog returns about size bytes of the file's first entries that are not acknowledged, and the number of the last.
// It returns none once the rest is short enough for Load. Until Attach, new entries go on to the file.
func (j *Journal) Backlog(size int) (frames []wire.Frame, last uint64) {
	j.disk.Lock()
	defer j.disk.Unlock()
	j.mu.Lock()
	acknowledged := j.acknowledged
	j.mu.Unlock()
	if j.file.open == nil {
		return nil, 0
	}
	for frame := range j.file.unacknowledged() {
		e, err := wire.ParseEntry(frame)
		if frame.Kind != wire.KindEntry || err != nil || e.Number <= acknowledged {
			if len(frames) == 0 {
				j.file.start += int64(frame.Size())
			}
			continue
		}
		if size <= 0 || j.file.size-j.file.start <= maxShort {
			break
		}
		frames = append(frames, frame)
		last = e.Number
		size -= frame.Size()
	}
	return frames, last
}

// WaitFor waits at most so long for an entry to be acknowledged, and reports whether it is.
func (j *Journal) WaitFor(number uint64, limit time.Duration) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	done := func() bool { return j.acknowledged >= number }
	syncutil.WaitFor(&j.changed, limit, done)
	return done()
}
