package config

import (
	"cmp"
	"context"
	"os"
	"time"
)

const (
	pollInterval = 2 * time.Second
	// saveTime is how long a file must stay as it is. An editor empties or removes it first, which would read as the defaults.
	saveTime = 400 * time.Millisecond
)

// stamp tells one version of a file from the next. It is zero if there is no file.
type stamp struct {
	modified, size int64
	mode           os.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.ModTime().UnixNano(), info.Size(), info.Mode()}
}

// Watch calls loaded with the result of Load soon after it starts, and after each save, until ctx ends.
// It returns at once for a pipe, which can be read only once.
func Watch(ctx context.Context, path, host string, loaded func(Settings, error)) {
	file := cmp.Or(path, DefaultPath())
	if !stampOf(file).mode.IsRegular() {
		return
	}
	sleep := func(d time.Duration) bool {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(d):
			return true
		}
	}
	for last := (stamp{size: -1}); sleep(pollInterval); {
		now := stampOf(file)
		if now == last || !sleep(saveTime) {
			continue
		}
		settings, err := Load(path, host)
		if stampOf(file) == now {
			last = now
			loaded(settings, err)
		}
	}
}
