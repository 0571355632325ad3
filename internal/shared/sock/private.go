package sock

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/fault"
)

// PrivateVariable gives the keeper and the daemon of a sandboxed workspace its private folder.
const PrivateVariable = "TETHERMUX_PRIVATE"

// Sandbox returns the private folder of the workspace that this process holds in a sandbox, or else "".
func Sandbox() string { return os.Getenv(PrivateVariable) }

// PrivateDir returns the one folder that a sandboxed workspace shares with the host, which need not exist.
// It has the workspace's socket and its state, and so is in a place that lasts through a reboot.
func PrivateDir(name string) string { return privatePrefix() + shortHash(name) }

// MakePrivateDir makes a PrivateDir if need be.
func MakePrivateDir(dir string) error {
	if err := makeDir(filepath.Dir(filepath.Dir(dir)), dir); err != nil {
		return fault.New(dirHint, "no folder for the sandbox: %w", err)
	}
	return nil
}

// PrivateDirs returns those that exist.
func PrivateDirs() []string {
	parent := filepath.Dir(privatePrefix())
	entries, _ := os.ReadDir(parent) // It is missing until a sandbox has been used.
	var dirs []string
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		return !strings.HasPrefix(dir, privatePrefix()) || checkPrivate(parent) != nil || checkPrivate(dir) != nil
	})
}

func privatePrefix() string {
	base := cmp.Or(os.Getenv("TETHERMUX_TMPDIR"), "/var/tmp")
	return filepath.Join(base, prefix+strconv.Itoa(os.Geteuid()), "b"+shortHash(filepath.Clean(os.Getenv("HOME"))))
}

func shortHash(text string) string {
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%08x", hash.Sum32())
}
