// Package gitdir reads a repository's own files, where running git would cost too much.
package gitdir

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	shortHash = 7
	// maxLine holds any path or name.
	maxLine = 4096
)

// Branch returns the branch of the worktree that dir is in, or the start of the commit's hash if it is
// on none. It returns "" outside a repository.
func Branch(dir string) string {
	head := firstLine(filepath.Join(find(dir), "HEAD"))
	if ref, ok := strings.CutPrefix(head, "ref: "); ok {
		// A repository that keeps its refs in a reftable has this placeholder.
		return strings.TrimSuffix(strings.TrimPrefix(ref, "refs/heads/"), ".invalid")
	}
	return head[:min(len(head), shortHash)]
}

// find returns the git folder of the worktree that dir is in, or a path under which nothing is.
func find(dir string) string {
	for ; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		path := filepath.Join(dir, ".git")
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return path
		}
		// A linked worktree or a submodule has a file that names the folder.
		if target, ok := strings.CutPrefix(firstLine(path), "gitdir: "); ok {
			if filepath.IsAbs(target) {
				return target
			}
			return filepath.Join(dir, target)
		}
		if dir == "/" {
			break
		}
	}
	return os.DevNull
}

// firstLine returns "" for a file that cannot be read at once.
func firstLine(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, 0, maxLine))
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}
