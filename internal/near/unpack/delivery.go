// Package unpack puts the files of `tethermux get` on this machine. The host may lie about every name,
// type and size. So all is written through an os.Root into a new folder that holds no link, and moved
// to the names that the user gave only once it is whole.
package unpack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/pack"
)

// Request is what the user asked for.
type Request struct {
	// Paths are on the host.
	Paths []string
	// Dest is what one path becomes. It is the folder for several, or if it ends with a slash. Empty is the current folder.
	Dest  string
	Force bool
}

// target is one of the paths, and the name of its copy.
type target struct {
	source, name string
	seen         bool
}

// Delivery is a request under way. It must be closed.
type Delivery struct {
	force bool
	// parent is the folder that gets the copies, and stage a new one inside it.
	parent, stage *os.Root
	// madeParent is set if parent did not exist before.
	madeParent bool
	// targets are keyed by their names in the archive and in stage.
	targets map[string]*target
}

// Prepare checks a request, before the host is asked for anything.
func Prepare(r Request) (*Delivery, error) {
	parent, targets, err := r.plan()
	if err != nil {
		return nil, err
	}
	d := &Delivery{force: r.Force, targets: targets}
	if parent == r.Dest {
		d.madeParent = os.Mkdir(parent, 0o777) == nil // any other failure shows when it is opened
	}
	d.parent, err = os.OpenRoot(parent)
	if err != nil {
		return nil, err
	}
	err = d.checkFree()
	if err == nil {
		d.stage, err = openStage(parent)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func openStage(parent string) (*os.Root, error) {
	stage, err := os.MkdirTemp(parent, ".tethermux-get-")
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", parent, errors.Unwrap(err))
	}
	return os.OpenRoot(stage)
}

func (r Request) plan() (parent string, targets map[string]*target, err error) {
	parent, name := filepath.Split(r.Dest)
	if len(r.Paths) > 1 || name == "." || name == ".." {
		parent, name = r.Dest, ""
	}
	targets = map[string]*target{}
	sources := map[string]string{}
	for i, source := range r.Paths {
		t := &target{source: source, name: cmp.Or(name, path.Base(source))}
		switch {
		case source == "":
			return "", nil, errors.New("a path is empty")
		case name == "" && (t.name == "." || t.name == ".." || t.name == "/" || source == "~" || source == "~/"):
			return "", nil, fault.New("get it alone, and name its copy with -o", "%s has no name of its own", source)
		case pack.IsGit(t.name):
			return "", nil, fault.New("`git fetch tethermux::NAME` brings a repository's commits", "get writes no .git")
		case sources[t.name] != "":
			return "", nil, fault.New("get them one at a time, with -o", "%s and %s would both become %s", sources[t.name], source, t.name)
		}
		sources[t.name] = source
		targets[strconv.Itoa(i)] = t
	}
	return cmp.Or(parent, "."), targets, nil
}

func (d *Delivery) shown(name string) string { return filepath.Join(d.parent.Name(), name) }

func (d *Delivery) checkFree() error {
	for _, t := range d.targets {
		if _, err := d.parent.Lstat(t.name); err == nil && !d.force {
			return fault.New("--force replaces it, and -o gives the copy another name", "%s exists already", d.shown(t.name))
		}
	}
	return nil
}

// Commit moves the copies into place. A folder is merged into one that exists, so that only files of the same name are replaced.
func (d *Delivery) Commit() error {
	if err := d.checkFree(); err != nil {
		return err
	}
	// The first pass changes nothing, and finds any file that would have to replace a folder.
	for _, move := range []func(from, to string, isFolder bool) error{func(string, string, bool) error { return nil }, d.move} {
		for key, t := range d.targets {
			if err := d.merge(path.Join(filepath.Base(d.stage.Name()), key), t.name, move); err != nil {
				return err
			}
		}
	}
	return nil
}

// merge calls move for each part of a copy that has no folder in its place. It follows none of the user's links.
func (d *Delivery) merge(from, to string, move func(from, to string, isFolder bool) error) error {
	copied, err := d.parent.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it was left out
	}
	if err != nil {
		return err
	}
	if existing, err := d.parent.Lstat(to); err != nil || !existing.IsDir() {
		return move(from, to, copied.IsDir())
	}
	if !copied.IsDir() {
		return fault.New("to put a file into a folder, end -o with a slash", "%s is a folder here and a file on the host, so nothing was changed", d.shown(to))
	}
	folder, err := d.parent.Open(from)
	if err != nil {
		return err
	}
	names, err := folder.Readdirnames(0)
	_ = folder.Close()
	for i := 0; i < len(names) && err == nil; i++ {
		err = d.merge(path.Join(from, names[i]), path.Join(to, names[i]), move)
	}
	return err
}

func (d *Delivery) move(from, to string, isFolder bool) error {
	if isFolder && d.force {
		_ = d.parent.Remove(to) // a folder cannot be renamed over a file; if that stays, the rename says why
	}
	return d.parent.Rename(from, to)
}

// Close removes whatever was not committed.
func (d *Delivery) Close() {
	if d.stage != nil {
		_ = d.stage.Close()
		_ = d.parent.RemoveAll(filepath.Base(d.stage.Name()))
	}
	_ = d.parent.Close()
	if d.madeParent {
		_ = os.Remove(strings.TrimSuffix(d.parent.Name(), "/")) // it stays unless it is empty
	}
}
