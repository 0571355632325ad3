package transcript

import (
	"os"
	"slices"
	"time"
)

// maxRetired is how many conversations that nobody is in are remembered.
const maxRetired = 64

// sessions gives each conversation to one follower at a time, so that no record is read twice.
// A wrapper has the arguments of the teammate that it starts, and a new process may resume an old one's conversation.
type sessions struct {
	taken   map[string]bool
	retired []*session
}

// take returns the conversation in a file, or nil if another follower has it. What it holds from before since is not wanted.
func (all *sessions) take(path string, since time.Time) *session {
	if all.taken[path] {
		return nil
	}
	if all.taken == nil {
		all.taken = map[string]bool{}
	}
	all.taken[path] = true
	i := slices.IndexFunc(all.retired, func(s *session) bool { return s.Main.Path == path })
	if i < 0 {
		return &session{Main: file{Path: path, Since: since}}
	}
	s := all.retired[i]
	all.retired = slices.Delete(all.retired, i, i+1)
	for _, f := range s.files() {
		if info, err := os.Stat(f.Path); err == nil && since.After(f.Since) {
			f.Earlier = info.Size()
			f.Since = since
		}
	}
	return s
}

func (all *sessions) release(released ...*session) {
	for _, s := range released {
		delete(all.taken, s.Main.Path)
	}
	all.retired = append(all.retired, released...)
	all.retired = slices.Delete(all.retired, 0, max(len(all.retired)-maxRetired, 0))
}
