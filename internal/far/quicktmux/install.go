// Package quicktmux carries cmd/tethermux-tmux inside the host binary, so that a host gets both in one upload.
package quicktmux

import (
	"errors"
	"os"
	"path/filepath"
)

// Name is the program's file name, in this folder and on a host.
const Name = "tethermux-tmux"

// Install makes the program the `tmux` of the host binary's folder. If this build has none, or
// it cannot be written, the host binary goes on serving every call itself.
func Install(dir string) { _ = install(dir, program) }

func install(dir, program string) error {
	path, shim := filepath.Join(dir, Name), filepath.Join(dir, "tmux")
	if target, _ := filepath.EvalSymlinks(shim); program == "" || filepath.Base(target) == Name {
		return nil
	}
	// Other daemons may be doing the same, and their panes may be running the program.
	work, err := os.MkdirTemp(dir, ".new")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	newProgram, newShim := filepath.Join(work, Name), filepath.Join(work, "tmux")
	if err := writeProgram(newProgram, program); err != nil {
		return err
	}
	if err := os.Rename(newProgram, path); err != nil {
		return err
	}
	if err := os.Symlink(Name, newShim); err != nil {
		return err
	}
	return os.Rename(newShim, shim)
}

// writeProgram syncs the file, since nothing would check it again after a power cut.
func writeProgram(path, program string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o700)
	if err != nil {
		return err
	}
	_, err = file.WriteString(program)
	return errors.Join(err, file.Sync(), file.Close())
}
