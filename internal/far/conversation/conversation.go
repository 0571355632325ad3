// Package conversation finds which conversation a Claude Code lead is in, and returns to it.
package conversation

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"tethermux/internal/shared/atomicfile"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/procinfo"
)

// Note is the part of Claude Code's sessions/PID.json that outlives the process, with what else it takes
// to return to the conversation. It holds no secret.
type Note struct {
	ID  string `json:"sessionId"`
	Dir string `json:"cwd"`
	// Mode is the permission mode that the lead last showed, if it has shown one.
	Mode string `json:"mode,omitempty"`
	// Start is zero in a note that an earlier release wrote.
	Start Start `json:"start,omitzero"`
}

// Start says how a lead was started.
type Start struct {
	Dir string `json:"dir"`
	// Args is a hash of its arguments, and Mode the permission mode that they asked for.
	Args string `json:"args"`
	Mode string `json:"mode,omitempty"`
}

// ConfigDir returns Claude Code's folder, for a process with this environment.
func ConfigDir(env []string) string {
	return cmp.Or(environ.Get(env, "CLAUDE_CONFIG_DIR"), filepath.Join(environ.Get(env, "HOME"), ".claude"))
}

func notePath(configDir string, pid int) string {
	return filepath.Join(configDir, "sessions", strconv.Itoa(pid)+".json")
}

// Find returns the conversation of a pane's process, or of the one that it is a wrapper for.
func Find(configDir string, pid int) (Note, bool) {
	if note, found := Load(notePath(configDir, pid)); found {
		return note, true
	}
	for _, member := range procinfo.Sessions([]int{pid})[pid] {
		if note, found := Load(notePath(configDir, member)); found {
			return note, true
		}
	}
	return Note{}, false
}

// Load reads a note, and reports whether it names a conversation.
func Load(path string) (note Note, found bool) {
	const uuidLength = 36
	const maxNote = 64 << 10
	// An agent may have put a pipe in the file's place, so neither opening nor reading it waits.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return note, false
	}
	defer file.Close()
	err = json.NewDecoder(io.NewSectionReader(file, 0, maxNote)).Decode(&note)
	return note, err == nil && len(note.ID) == uuidLength && strings.Trim(note.ID, "0123456789abcdefABCDEF-") == "" && note.ID[0] != '-'
}

// Save replaces the file at path, so that a power cut leaves the old note or the new.
func (n Note) Save(path string) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return atomicfile.WriteSynced(path, data)
}

// worktree returns the directory that --worktree moved the conversation to, if it still exists.
func (n Note) worktree() string {
	if _, err := os.Stat(n.Dir); err != nil || !strings.Contains(n.Dir, "/.claude/worktrees/") {
		return ""
	}
	return n.Dir
}
