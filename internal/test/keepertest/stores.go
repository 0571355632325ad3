package keepertest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// unusedKept is how many of the zeros at the end of a store a sample has. That is more than any value here ends with.
const unusedKept = 64

// Stores is a saved.Keeper with no process. It has a descriptor of its own for each name.
type Stores map[string]int

// Hold implements saved.Keeper.
func (k Stores) Hold(name string, files ...int) {
	k.Drop(name)
	k[name], _ = syscall.Dup(files[0])
}

// Take implements saved.Keeper.
func (k Stores) Take(name string) []int {
	if k[name] == 0 {
		return nil
	}
	fd, _ := syscall.Dup(k[name])
	return []int{fd}
}

// Drop implements saved.Keeper.
func (k Stores) Drop(name string) {
	if k[name] != 0 {
		_ = syscall.Close(k[name])
	}
	delete(k, name)
}

// Warn implements saved.Keeper.
func (k Stores) Warn(string) {}

// AndPinned returns these stores, and those of a sample that testrig.Pinned keeps of them. A daemon must load the same from both.
func (k Stores) AndPinned(t testing.TB, sample string) []Stores {
	t.Helper()
	today := map[string][]byte{}
	for name, fd := range k {
		var info syscall.Stat_t
		require.NoError(t, syscall.Fstat(fd, &info))
		log, err := syscall.Mmap(fd, 0, int(info.Size), syscall.PROT_READ, syscall.MAP_SHARED)
		require.NoError(t, err)
		t.Cleanup(func() { _ = syscall.Munmap(log) })
		today[name] = log[:min(len(bytes.TrimRight(log, "\x00"))+unusedKept, len(log))]
	}
	text, err := json.MarshalIndent(today, "", "\t")
	require.NoError(t, err)
	var logs map[string][]byte
	require.NoError(t, json.Unmarshal(testrig.Pinned(t, sample, text), &logs))
	pinned := Stores{}
	for name, log := range logs {
		path := filepath.Join(t.TempDir(), "store")
		require.NoError(t, os.WriteFile(path, log, 0o600))
		pinned[name], err = syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
		require.NoError(t, err)
	}
	return []Stores{k, pinned}
}
