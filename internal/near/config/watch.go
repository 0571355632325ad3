package config

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"tethermux/internal/shared/syncutil"
)

const (
	pollInterval = 2 * time.Second
	// saveTime is how long a file must stay as it is. An editor empties or removes it first, which would read as the defaults.
	saveTime = 400 * time.Millisecond
)

// Existing returns the default file's path if there is such a file, and otherwise "". A workspace that is
// given the path then needs that file, so that moving it away lifts no policy.
func Existing() string {
	if _, err := os.Lstat(DefaultPath()); err != nil {
		return ""
	}
	return DefaultPath()
}

// contentOf tells one version of a file from the next. Time and size do not, where links are swapped between built files.
func contentOf(path string) string {
	text, err := read(path)
	return fmt.Sprintf("%v %s", err, text)
}

// Watch calls loaded with the result of Load soon after it starts, and after each save, until ctx ends.
// It returns at once for a pipe, which can be read only once.
func Watch(ctx context.Context, path, host string, loaded func(Settings, error)) {
	file := cmp.Or(path, DefaultPath())
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return
	}
	for last := ""; syncutil.Sleep(ctx, pollInterval); {
		now := contentOf(file)
		if now == last || !syncutil.Sleep(ctx, saveTime) {
			continue
		}
		path = cmp.Or(path, Existing())
		settings, err := Load(path, host)
		if contentOf(file) == now {
			last = now
			loaded(settings, err)
		}
	}
}
