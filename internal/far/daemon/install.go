package daemon

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/far/quicktmux"
	"tethermux/internal/shared/wire"
)

// reinstallPause follows a failure, since each try may fill a disk that has little room.
const reinstallPause = 15 * time.Second

// installation is the folder of this program, as the near side's install script left it, with the
// shells' start-up files. Every pane has it on PATH, so it is put back when a cleaner removes it.
type installation struct {
	dir string
	// program stays readable after its file is removed.
	program *os.File
	unpin   func()
	// files is what the folder held when it was last whole.
	files  []string
	failed time.Time
}

// openInstallation keeps Prune away from dir until close. Only a folder that holds the shim is put back.
func openInstallation(dir string) *installation {
	in := &installation{dir: dir, unpin: login.Pin(dir)}
	if _, err := os.Lstat(filepath.Join(dir, "tmux")); err == nil {
		in.program, _ = os.Open(filepath.Join(dir, "tethermux-host")) // without it, restore fails
		quicktmux.Install(dir)
		in.list()
	}
	return in
}

func (in *installation) list() {
	in.files = nil
	_ = filepath.WalkDir(in.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			in.files = append(in.files, path)
		}
		return nil
	})
	// These may have been removed again just now.
	in.files = append(in.files, filepath.Join(in.dir, "tmux"), filepath.Join(in.dir, "tethermux-host"))
}

func (in *installation) close() {
	in.unpin()
	in.program.Close()
}

// restore puts back what is missing.
func (in *installation) restore() error {
	if time.Since(in.failed) < reinstallPause || !slices.ContainsFunc(in.files, places.Missing) {
		return nil
	}
	err := in.write()
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the cleaner is still at work, and the next call tries again
	}
	if err != nil {
		in.failed = time.Now()
		return fmt.Errorf("tethermux's tmux was removed from %s, and cannot be put back: %w", in.dir, err)
	}
	in.unpin()
	in.unpin = login.Pin(in.dir)
	in.list()
	return nil
}

func (in *installation) write() error {
	// In a shared folder, another user could have made the name first.
	for _, dir := range []string{filepath.Dir(in.dir), in.dir} {
		if err := makeOwnDir(dir); err != nil {
			return err
		}
	}
	if program := filepath.Join(in.dir, "tethermux-host"); places.Missing(program) {
		if err := copyProgram(program, in.program); err != nil {
			return err
		}
	}
	err := os.Symlink("tethermux-host", filepath.Join(in.dir, "tmux"))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	quicktmux.Install(in.dir)
	installBrowser(in.dir)
	if err := os.WriteFile(filepath.Join(in.dir, ".verified"), nil, 0o600); err != nil {
		return err
	}
	_, err = login.NewShells(in.dir)
	return err
}

func makeOwnDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Lstat(dir, &stat); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return nil
}

func copyProgram(path string, program *os.File) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, io.NewSectionReader(program, 0, math.MaxInt64))
	if err := errors.Join(err, file.Chmod(0o700), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// installBrowser returns the value for $BROWSER, or "" if the program cannot be put in place.
func installBrowser(bin string) string {
	if runtime.GOOS == "linux" {
		_ = os.Symlink("tethermux-host", filepath.Join(bin, wire.OpenerProgram)) // it is there, or the next fails too
	}
	path := filepath.Join(bin, wire.BrowserProgram)
	if err := os.Symlink("tethermux-host", path); err != nil && !os.IsExist(err) {
		return ""
	}
	// Some programs split the variable at these. The folder is first on PATH too.
	if strings.ContainsAny(path, " :%'\"\\") {
		return wire.BrowserProgram
	}
	return path
}
