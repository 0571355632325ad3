// Package testrig gives tests the real parts they run against: installed tools, the built
// binary, an OpenSSH server and a network that can be made to fail.
package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Tool returns the path of an installed program. If there is none the test fails when CI=true,
// and is skipped otherwise.
func Tool(t testing.TB, name string) string {
	t.Helper()
	// The sbin folders are not on the PATH of most users.
	for _, dir := range []string{"", "/usr/sbin", "/sbin", "/usr/local/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	missing(t, name+" is not installed")
	return ""
}

func missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s, and CI=true makes that a failure", reason)
	}
	t.Skip(reason)
}
