package state

import (
	"os"
	"path/filepath"

	"tethermux/internal/shared/atomicfile"
	"tethermux/relay"
)

// Machine returns a random word that tells this machine from the user's others.
// If the word cannot be stored, each call gives a new one.
func Machine() string {
	dir, err := root()
	path := filepath.Join(dir, ".machine")
	if word, _ := os.ReadFile(path); len(word) > 0 {
		return string(word)
	}
	word := string(relay.NewWorkspaceID())
	if err == nil {
		_ = os.MkdirAll(dir, 0o700) // If that fails, so does the write.
		_ = atomicfile.Write(path, []byte(word))
	}
	return word
}
