package daemon

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
)

const (
	debugLog = "debug.log"
	// maxLogSize is the size at which a log is renamed to end in .old.
	maxLogSize = 1 << 20
	// maxLogQueue is how many lines may wait for the disk. Later ones are dropped.
	maxLogQueue = 1024
	// panicQuiet is how long the same panic is neither logged nor told again.
	panicQuiet = time.Minute
)

// logger writes the crash and debug logs, which the workspaces of a host share. Only flush blocks.
type logger struct {
	dir, workspace string
	warn           func(text string)

	mu       sync.Mutex
	debug    bool
	redactor *redact.Redactor
	queued   int
	// written is closed once the last line so far is on disk; nil before the first.
	written chan struct{}
	panics  map[string]time.Time
}

func newLogger(dir, workspace string, warn func(text string)) *logger {
	return &logger{dir: dir, workspace: workspace, warn: warn, panics: map[string]time.Time{}}
}

func (l *logger) setDebug(debug bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.debug = debug
}

func (l *logger) setRedactor(redactor *redact.Redactor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.redactor = redactor
}

// debugf adds a line to the debug log, if that is on.
func (l *logger) debugf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.debug {
		l.queueLocked(debugLog, fmt.Sprintf(format, args...), nil)
	}
}

// failed adds an error to the crash log.
func (l *logger) failed(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueLocked(places.CrashLog, err.Error(), nil)
}

// recoverFrom is deferred, and ends a panic. What says what that costs the user.
func (l *logger) recoverFrom(what string) {
	if value := recover(); value != nil {
		l.panicked(what, value)
	}
}

// panicked logs a panic and tells the user. It is called from the deferred function that recovered.
func (l *logger) panicked(what string, value any) {
	l.mu.Lock()
	maps.DeleteFunc(l.panics, func(_ string, at time.Time) bool { return time.Since(at) > panicQuiet })
	_, repeated := l.panics[what]
	if !repeated {
		l.panics[what] = time.Now()
		l.queueLocked(places.CrashLog, fmt.Sprintf("recovered from a panic (%s): %v", what, value), debug.Stack())
	}
	l.mu.Unlock()
	if !repeated {
		l.warn(fmt.Sprintf("the daemon hit a bug (%s) and runs on; see %s on the host", what, filepath.Join(l.dir, places.CrashLog)))
	}
}

func (l *logger) queueLocked(name, text string, stack []byte) {
	if l.queued >= maxLogQueue {
		return
	}
	l.queued++
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	redactor := l.redactor
	before := l.written
	written := make(chan struct{})
	l.written = written
	go func() {
		defer close(written)
		if before != nil {
			<-before
		}
		if file, err := openLog(filepath.Join(l.dir, name)); err == nil {
			fmt.Fprintf(file, "%s %s: %s\n%s", now, l.workspace, fault.Text(redactor.Text(text)), stack)
			file.Close()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.queued--
	}()
}

// flush waits until every line so far is written.
func (l *logger) flush() {
	l.mu.Lock()
	written := l.written
	l.mu.Unlock()
	if written != nil {
		<-written
	}
}

// catchCrashes sends the stack of a fatal error to the crash log, since a daemon has no stderr.
func (l *logger) catchCrashes() {
	if file, err := openLog(filepath.Join(l.dir, places.CrashLog)); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{}) // it is only an aid
		file.Close()
	}
}

func openLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
