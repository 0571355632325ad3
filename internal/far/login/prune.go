package login

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/shared/syncutil"
)

const (
	pinName = ".pin"
	// pruneAge keeps a binary that another near machine, on another version, still uses now and then.
	pruneAge = 7 * 24 * time.Hour
)

// Pin keeps Prune away from binDir until release is called or the process ends.
// A folder that cannot be written cannot be pruned either, so there is no error.
func Pin(binDir string) (release func()) {
	path := filepath.Join(binDir, pinName)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil { // A sandbox cannot write the folder, which can still be pruned from outside.
		file, err = os.Open(path)
	}
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	// Another host that shares the home may not see the lock, but does see the time.
	touch := func() { _ = os.Chtimes(path, time.Now(), time.Now()) }
	touch()
	toucher := syncutil.Repeat(time.Hour, touch)
	return sync.OnceFunc(func() {
		toucher.Stop()
		file.Close()
	})
}

// Prune removes the host binaries beside binDir that nothing has used for a week.
func Prune(binDir string) {
	parent := filepath.Dir(binDir)
	if !isHash(filepath.Base(binDir)) || !strings.Contains(parent, "tethermux") {
		return // not a folder that we installed into
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); entry.IsDir() && isHash(entry.Name()) && dir != filepath.Clean(binDir) {
			pruneOne(dir)
		}
	}
}

func pruneOne(dir string) {
	pin := filepath.Join(dir, pinName)
	for _, path := range []string{dir, pin} {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) < pruneAge {
			return
		}
	}
	if file, err := os.OpenFile(pin, os.O_RDWR, 0); err == nil {
		defer file.Close()
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == syscall.EWOULDBLOCK {
			return
		}
	}
	_ = os.RemoveAll(dir)
}

func isHash(name string) bool { return len(name) >= 12 && strings.Trim(name, "0123456789abcdef") == "" }
