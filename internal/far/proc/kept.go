package proc

import (
	"maps"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

// kept is what the keeper had under one name when this daemon started.
type kept struct {
	files []int
	// child is nil if the name has no process.
	child *Child
}

func (cs *Children) inherit(name string, pid, status int, files []int) {
	var c *Child
	if pid != 0 {
		c = &Child{PID: pid, Name: name, pane: relay.NoSurface, Done: make(chan struct{})}
	}
	switch {
	case c == nil:
	case status == keeper.Running:
		cs.running[pid] = c
	default:
		c.Exit = exitOf(syscall.WaitStatus(status))
		close(c.Done)
	}
	cs.kept[name] = kept{files, c}
}

// Hold has the keeper hold copies of some descriptors, in place of those that it has under that name.
func (cs *Children) Hold(name string, files ...int) { cs.tell(files, keeper.Hold, name) }

// Drop has the keeper let go of all that it has under a name.
func (cs *Children) Drop(name string) { cs.tell(nil, keeper.Drop, name) }

// Release has the keeper close what it holds under a child's name, and forget the child. One that
// is being ended is forgotten only when it has, so that the next daemon would finish that.
func (cs *Children) Release(c *Child) {
	cs.mu.Lock()
	_, isEnding := cs.ending[c]
	cs.mu.Unlock()
	if isEnding {
		cs.Hold(c.Name)
	} else {
		cs.Drop(c.Name)
	}
}

// KeptNames returns the names with this start that the daemon before has left, and that nobody has taken yet.
func (cs *Children) KeptNames(prefix string) []string {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(cs.kept)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// Take returns the descriptors that were left under a name, once. The caller must close them.
func (cs *Children) Take(name string) []int {
	_, files := cs.Adopt(name, relay.NoSurface)
	return files
}

// Adopt is Take for the name of a child, which from then on counts as the pane's. The child is nil if the keeper has none.
func (cs *Children) Adopt(name string, pane relay.SurfaceID) (*Child, []int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	found := cs.kept[name]
	delete(cs.kept, name)
	if found.child != nil {
		found.child.pane = pane
	}
	return found.child, found.files
}

// EndedChild stands for a child whose exit an earlier daemon has seen.
func EndedChild(name string, pid int, exit shimapi.Exit) *Child {
	c := &Child{PID: pid, Name: name, Exit: exit, Done: make(chan struct{})}
	close(c.Done)
	return c
}

// EndUnclaimed ends and closes what the daemon before has left and nobody has taken. That daemon was starting or ending it.
func (cs *Children) EndUnclaimed() {
	for _, name := range cs.KeptNames("") {
		c, files := cs.Adopt(name, relay.NoSurface)
		keeper.CloseAll(files)
		if c == nil {
			cs.Drop(name)
			continue
		}
		cs.End(c)
		cs.Release(c)
	}
}

// Warn implements saved.Keeper.
func (cs *Children) Warn(text string) {
	if warn := cs.warn.Load(); warn != nil {
		(*warn)(text)
	}
}

// WarnWith sets the function that tells the user of something that went wrong. It must not block.
func (cs *Children) WarnWith(warn func(text string)) { cs.warn.Store(&warn) }
