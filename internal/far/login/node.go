package login

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/relay"
)

const (
	// MarkerSuffix ends the name of the file that a daemon keeps in its state folder while it runs.
	MarkerSuffix = ".daemon"
	// MarkerStaleAfter is the age from which a marker no longer shows that its daemon runs. It allows for
	// clocks that differ, and for a file system that caches times.
	MarkerStaleAfter = 5 * time.Minute

	// nodeFile, in a state folder, says which node wrote there. bootFile is beside the sockets.
	nodeFile = "node"
	bootFile = "boot"
)

// node identifies a machine whatever it is called. Either part may be empty.
type node struct {
	// machine lasts through reboots, but machines made from one image may share it.
	machine string
	// boot is a random word on the node's own disk. No other node has it, but a reboot may clear it.
	boot string
}

func thisNode() (n node) {
	if id := machineID(); id != "" {
		// The id itself is not meant to leave the machine.
		hash := fnv.New64a()
		hash.Write([]byte(id))
		n.machine = fmt.Sprintf("%016x", hash.Sum64())
	}
	if sockets, err := sock.FarDir(); err == nil {
		word, _ := os.ReadFile(filepath.Join(sockets, bootFile)) // it is missing until a daemon has started
		n.boot = string(word)
	}
	return n
}

// signFolder notes in a state folder that it is this node's. If that fails, the folder is known by its name alone.
func signFolder(dir string) {
	if sock.Sandbox() != "" { // No other node sees that folder.
		return
	}
	if sockets, err := sock.FarDir(); err == nil && thisNode().boot == "" {
		_ = os.WriteFile(filepath.Join(sockets, bootFile), []byte(relay.NewWorkspaceID()), 0o600)
	}
	self := thisNode()
	if signerOf(dir) != self {
		_ = os.WriteFile(filepath.Join(dir, nodeFile), []byte(self.machine+" "+self.boot), 0o600)
	}
}

func signerOf(dir string) (n node) {
	text, _ := os.ReadFile(filepath.Join(dir, nodeFile)) // an unsigned folder matches no node
	n.machine, n.boot, _ = strings.Cut(strings.TrimSuffix(string(text), "\n"), " ")
	return n
}

// belongsElsewhere reports whether a daemon of another node may run in a state folder that has another name than this host's.
// What has ended in order leaves no marker, so any node may collect it.
func belongsElsewhere(dir string) bool {
	entries, err := os.ReadDir(dir)
	markers := slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), MarkerSuffix) })
	if len(markers) == 0 {
		return err != nil && !errors.Is(err, os.ErrNotExist)
	}
	switch self, signer := thisNode(), signerOf(dir); {
	case self.boot != "" && signer.boot == self.boot:
		return false
	case self.machine == "" || signer.machine != self.machine:
		return true
	}
	// It is this machine before a reboot, unless a copy of the machine still renews a marker there.
	return slices.ContainsFunc(markers, func(marker os.DirEntry) bool {
		info, err := marker.Info()
		return err == nil && time.Since(info.ModTime()) < MarkerStaleAfter
	})
}

// StateDirs returns the folders that may hold the files of this node's daemons, best first; they need not exist.
// They include those that the node used under earlier names.
func StateDirs() []string {
	return append(writableStateDirs(), slices.DeleteFunc(otherNamesStateDirs(), belongsElsewhere)...)
}

// OtherNodesStateDirs returns the state folders of the other nodes that share this home.
func OtherNodesStateDirs() []string {
	return slices.DeleteFunc(otherNamesStateDirs(), func(dir string) bool { return !belongsElsewhere(dir) })
}

// StateDir returns the best folder that is writable, and makes it if need be.
func StateDir() (string, error) {
	var first error
	for _, dir := range writableStateDirs() {
		err := makeWritable(dir)
		if err == nil {
			signFolder(dir)
			return dir, nil
		}
		first = cmp.Or(first, err)
	}
	return "", fault.New("make that folder writable, or free some space", "no folder for journals: %w", first)
}

// writableStateDirs returns the folder in the home, and a spare one beside the sockets. A sandbox has only the second.
func writableStateDirs() []string {
	var dirs []string
	if sock.Sandbox() == "" {
		dirs = append(dirs, homeStateDir())
	}
	if sockets, err := sock.FarDir(); err == nil {
		dirs = append(dirs, StateDirIn(sockets))
	}
	return dirs
}

// StateDirIn returns the state folder within a folder for sockets.
func StateDirIn(sockets string) string { return filepath.Join(sockets, "state") }

// homeStateDir is named after the host, since several nodes may share a home.
func homeStateDir() string {
	host, _ := os.Hostname()
	return filepath.Join(currentAccount().home, ".local/state/tethermux", cmp.Or(strings.ReplaceAll(host, "/", "_"), "localhost"))
}

func otherNamesStateDirs() (dirs []string) {
	own := homeStateDir()
	entries, _ := os.ReadDir(filepath.Dir(own)) // a missing folder holds nothing
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != filepath.Base(own) {
			dirs = append(dirs, filepath.Join(filepath.Dir(own), entry.Name()))
		}
	}
	return dirs
}

func makeWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.NewSyscallError(dir, unix.Access(dir, unix.W_OK))
}
