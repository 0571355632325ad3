package self

import (
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/wire"
)

// The Makefile sets these.
var version, commit, commitTime string

// Release names this build. It uses the build info if the Makefile set no version, as after `go install`.
func Release() wire.Release {
	release := wire.Release{Version: version, Commit: commit}
	release.Time, _ = strconv.ParseInt(commitTime, 10, 64) // outside a repository there is none
	info, ok := debug.ReadBuildInfo()
	if !ok || version != "" {
		return release
	}
	release = wire.Release{Version: strings.TrimPrefix(info.Main.Version, "v"), Commit: "unknown"}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			release.Commit = setting.Value[:min(len(setting.Value), 12)]
		} else if at, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			release.Time = at.Unix()
		}
	}
	return release
}
