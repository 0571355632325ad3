package pane

import (
	"sync"
	"time"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/archive"
	"tethermux/relay"
)

// Each terminal has a store of its own, named storePrefix and its id, with these keys.
const (
	storePrefix = "pane "
	// recordKey is written whenever the process, the name or the agent's state changes, and screenKey at most once a second.
	recordKey, screenKey = "record", "screen"
	// staleKey is set while output has been read that the saved screen lacks.
	staleKey = "stale"
	// keysKey has the terminal's inputCount.
	keysKey = "keys"
	// folderKey has the folder that its process was last seen in.
	folderKey = "folder"

	// inputPrefix starts the keys of input that waits for the program.
	inputPrefix = "input "

	storeSlack = 8 << 10
)

const (
	// A screen is saved settleDelay after it changes, but no sooner than saveInterval after the last time.
	settleDelay  = 50 * time.Millisecond
	saveInterval = time.Second
	// savedPerSecond stretches that interval for a very long history.
	savedPerSecond = 2 << 20
	// redrawDelay is how long a program gets to notice a size, before it has its own again.
	redrawDelay = 200 * time.Millisecond
)

var saveBuffers = sync.Pool{New: func() any { return new([]byte) }}

// record is what the next daemon needs of a terminal beside its screen.
type record struct {
	size                  size
	historyLimit          int
	name, title           string
	activity, bell, typed time.Time
	// reports are the program's own, as agentstate.Tracker takes them.
	reports []string
	agent   agents.Saved
	// run is nil before the first start.
	run *runRecord
}

type runRecord struct {
	number       relay.Run
	child        string
	pid          int
	command, tty string
	started      time.Time
	// exit counts once exited is set, and reported is set once the daemon has dealt with it.
	exit             shimapi.Exit
	exited, reported bool
}

func (r *record) archive(a *archive.Archive) {
	archive.Int(a, &r.size.cols, &r.size.rows, &r.historyLimit)
	a.String(&r.name, &r.title)
	a.Time(&r.activity, &r.bell, &r.typed)
	archive.Slice(a, &r.reports, a.Text)
	archive.JSON(a, &r.agent)
	archive.Pointer(a, &r.run, func(r *runRecord, a *archive.Archive) {
		archive.Int(a, &r.number)
		archive.Int(a, &r.pid)
		a.String(&r.child, &r.command, &r.tty)
		a.Time(&r.started)
		a.Bool(&r.exited, &r.reported)
		r.exit.Archive(a)
	})
}

// saver keeps one terminal for the next daemon. The terminal's lock guards it.
type saver struct {
	t     *Terminal
	store *saved.Store
	// stale is set while the screen has changes that are not saved. timer then runs.
	stale bool
	timer *time.Timer
	// notBefore is the earliest time for the next save of the screen.
	notBefore time.Time
}

// screenChangedLocked has the screen saved soon.
func (s *saver) screenChangedLocked() {
	if s.stale {
		return
	}
	s.stale = true
	s.store.Write(saved.Change{Key: staleKey, Value: []byte{1}})
	s.timer = time.AfterFunc(max(settleDelay, time.Until(s.notBefore)), func() {
		s.t.mu.Lock()
		defer s.t.recoverAndUnlock()
		s.t.folder.note(s.t.run)
		s.saveAllLocked()
	})
}

// saveRecord takes the lock.
func (s *saver) saveRecord() {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	s.saveRecordLocked()
}

func (s *saver) saveRecordLocked() { s.store.Write(s.recordLocked()) }

func (s *saver) saveAllLocked() {
	if !s.stale || s.t.closed {
		s.saveRecordLocked()
		return
	}
	s.stale = false
	s.timer.Stop()
	buffer := saveBuffers.Get().(*[]byte)
	defer saveBuffers.Put(buffer)
	*buffer = archive.Save((*buffer)[:0], nil, s.t.screen.Archive)
	s.store.Write(s.recordLocked(), saved.Change{Key: screenKey, Value: *buffer}, saved.Change{Key: staleKey})
	s.notBefore = time.Now().Add(saveInterval * time.Duration(1+len(*buffer)/savedPerSecond))
}

func (s *saver) recordLocked() saved.Change {
	t := s.t
	r := record{
		historyLimit: t.historyLimit, name: t.name, title: t.screen.Title(),
		activity: t.activity, bell: t.bell, typed: t.typed, reports: t.screen.Agent().Records(), agent: t.agent.Saved(),
	}
	r.size.cols, r.size.rows = t.screen.Size()
	if t.ownSize != nil {
		r.size = *t.ownSize
	}
	if run := t.run; run != nil {
		r.run = &runRecord{
			number: run.number, child: run.child.Name, pid: run.child.PID, command: run.command, started: run.started,
			exited: run.exited, reported: run.exited && !run.reportingExit,
		}
		if run.exited {
			r.run.exit = run.child.Exit
		}
		if run.pty != nil {
			r.run.tty = run.pty.name
		}
	}
	return saved.Archived(recordKey, r.archive)
}

// forgetInput deletes the input that waited for a run which has been replaced.
func (s *saver) forgetInput() {
	var changes []saved.Change
	for _, key := range s.store.Keys(inputPrefix) {
		changes = append(changes, saved.Change{Key: key})
	}
	s.store.Write(changes...)
}
