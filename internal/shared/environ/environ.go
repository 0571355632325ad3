// Package environ works on environments that are not this process's own: lists of NAME=VALUE.
package environ

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// DefaultPath is searched when an environment has no PATH.
const DefaultPath = "/usr/local/bin:/usr/bin:/bin"

// ErrNotFound means that no folder on PATH holds a program.
var ErrNotFound = errors.New("command not found")

// Lookup returns a variable's last value, and whether it is set.
func Lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if rest, ok := strings.CutPrefix(entry, name); ok && strings.HasPrefix(rest, "=") {
			return rest[1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Merge lays each list over those before it, and returns a new one with each name once.
// A name without "=" removes the variable.
func Merge(layers ...[]string) []string {
	merged := slices.Concat(layers...)
	last := make(map[string]int, len(merged))
	for i, entry := range merged {
		name, _, _ := strings.Cut(entry, "=")
		last[name] = i
	}
	kept := make([]string, 0, len(last))
	for i, entry := range merged {
		if name, _, set := strings.Cut(entry, "="); set && name != "" && last[name] == i {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Path returns the folders that env searches for programs.
func Path(env []string) []string {
	path, ok := Lookup(env, "PATH")
	if !ok {
		path = DefaultPath
	}
	return filepath.SplitList(path)
}

// LookPath finds a program as a process with this environment would. Relative paths start
// at env's PWD. The error begins with the program's name.
func LookPath(name string, env []string) (string, error) {
	resolve := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(Get(env, "PWD"), path)
	}
	if strings.Contains(name, "/") {
		if err := Executable(resolve(name)); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		return resolve(name), nil
	}
	failure := fmt.Errorf("%s: %w", name, ErrNotFound)
	for _, dir := range Path(env) {
		path := resolve(filepath.Join(dir, name))
		switch err := Executable(path); {
		case err == nil:
			return path, nil
		case errors.Is(err, ErrNotExecutable) && errors.Is(failure, ErrNotFound):
			failure = fmt.Errorf("%s: %w", path, err)
		}
	}
	return "", failure
}

// ErrNotExecutable means that a file is there, but that we may not run it.
var ErrNotExecutable = errors.New("not executable")

// Executable returns why the file cannot be run, without its name, or nil.
func Executable(path string) error {
	const mayExecute = 1
	info, err := os.Stat(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if info.IsDir() {
		return syscall.EISDIR
	}
	if syscall.Access(path, mayExecute) != nil {
		return ErrNotExecutable
	}
	return nil
}
