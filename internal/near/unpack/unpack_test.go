package unpack

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/pack"
)

// tree maps each path under a folder to its content. A folder's is "/", and a link's starts with "->".
type tree map[string]string

func (files tree) plant(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else if content == "/" {
			require.NoError(t, os.MkdirAll(path, 0o755))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

func treeOf(t *testing.T, dir string) tree {
	found := tree{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		switch {
		case err != nil || path == dir:
		case entry.IsDir():
			found[name] = "/"
		case entry.Type().IsRegular():
			content, _ := os.ReadFile(path)
			found[name] = string(content)
		default:
			target, _ := os.Readlink(path)
			found[name] = "->" + target
		}
		return err
	}))
	return found
}

func deliver(request Request, from io.Reader) (Result, error) {
	d, err := Prepare(request)
	if err != nil {
		return Result{}, err
	}
	defer d.Close()
	result, err := d.Extract(from, func(int64, int64) {})
	if err == nil {
		err = d.Commit()
	}
	return result, err
}

// get copies from an honest host's folder into the current one.
func get(t *testing.T, host string, request Request) (Result, error) {
	var paths []string
	for _, path := range request.Paths {
		paths = append(paths, host+"/"+path)
	}
	var packed bytes.Buffer
	require.NoError(t, pack.Write(&packed, paths))
	return deliver(request, &packed)
}

func TestFilesArriveAndTheRestIsReported(t *testing.T) {
	long, large := "out/"+strings.Repeat("n", 200), strings.Repeat(rand.Text(), 30_000)
	host := tree{
		"out/large": large, long: "long", "out/empty": "", "out/none": "/", "out/é\n": "odd", "out/run": "#!",
		"out/link": "->/etc/passwd", "out/.git/config": "x", "out/sub/.GIT": "gitdir: x", "latest": "->out/run",
	}.plant(t)
	require.NoError(t, syscall.Mkfifo(host+"/out/fifo", 0o600))
	require.NoError(t, os.Chmod(host+"/out/run", 0o755|fs.ModeSetuid))
	here := t.TempDir()
	t.Chdir(here)
	result, err := get(t, host, Request{Paths: []string{"out/", "latest"}})
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual(tree{
		"out": "/", "out/large": large, long: "long", "out/empty": "", "out/none": "/", "out/é\n": "odd", "out/run": "#!", "out/sub": "/", "latest": "#!",
	}, treeOf(t, here)))
	var leftOut []string
	for _, entry := range result.LeftOut {
		leftOut = append(leftOut, entry.Path)
	}
	assert.Equal(t, []string{"out/.git", "out/fifo", "out/link", "out/sub/.GIT"}, leftOut)
	assert.False(t, result.Incomplete)
	info, err := os.Stat("out/run")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode()&^0o077)
}

func TestWhereCopiesGo(t *testing.T) {
	host := tree{"a": "A", "d/b": "B"}.plant(t)
	for name, c := range map[string]struct {
		request       Request
		before, after tree
		failure       string
	}{
		"one becomes DEST":      {request: Request{Paths: []string{"d"}, Dest: "x"}, after: tree{"x": "/", "x/b": "B"}},
		"several go into DEST":  {request: Request{Paths: []string{"a", "d/b"}, Dest: "x"}, after: tree{"x": "/", "x/a": "A", "x/b": "B"}},
		"a slash is a folder":   {request: Request{Paths: []string{"a"}, Dest: "x/"}, after: tree{"x": "/", "x/a": "A"}},
		"nothing is replaced":   {request: Request{Paths: []string{"d", "a"}}, before: tree{"a": "->nowhere"}, failure: "exists already"},
		"a dot needs a name":    {request: Request{Paths: []string{"."}}, failure: "no name of its own"},
		"two of one name":       {request: Request{Paths: []string{"a", "d/../a"}}, failure: "would both become"},
		"no .git":               {request: Request{Paths: []string{"d"}, Dest: ".git"}, failure: "no .git"},
		"force spares a folder": {request: Request{Paths: []string{"a", "d"}, Force: true}, before: tree{"a": "mine", "d": "/", "d/b": "/"}, failure: "is a folder here"},
		"force merges": {
			request: Request{Paths: []string{"d"}, Force: true},
			before:  tree{"d/b": "old", "d/.git": "mine"}, after: tree{"d": "/", "d/b": "B", "d/.git": "mine"},
		},
		"force follows no link": {
			request: Request{Paths: []string{"d", "a"}, Force: true},
			before:  tree{"d": "->mine", "a": "->mine/b", "mine/b": "kept"}, after: tree{"a": "A", "d": "/", "d/b": "B", "mine": "/", "mine/b": "kept"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			here := c.before.plant(t)
			t.Chdir(here)
			want := treeOf(t, here)
			_, err := get(t, host, c.request)
			if c.failure == "" {
				require.NoError(t, err)
				want = c.after
			} else {
				require.ErrorContains(t, err, c.failure)
			}
			assert.Equal(t, want, treeOf(t, here))
		})
	}
}

func TestAnHonestHostRefusesBeforeItSends(t *testing.T) {
	host := tree{"huge": ""}.plant(t)
	require.NoError(t, os.Truncate(host+"/huge", pack.MaxBytes+1))
	var packed bytes.Buffer
	require.ErrorContains(t, pack.Write(&packed, []string{host}), "at most 256 GiB")
	require.ErrorContains(t, pack.Write(&packed, []string{host + "/missing"}), "no such file")
	assert.Zero(t, packed.Len())
}

// forge writes what a lying host might. The content of each entry is cut to a few bytes.
func forge(totals string, headers ...tar.Header) []byte {
	var packed bytes.Buffer
	for _, header := range slices.Insert(headers, 0, tar.Header{Name: "totals", Typeflag: pack.TypeTotals, Linkname: totals}) {
		w := tar.NewWriter(&packed)
		_ = w.WriteHeader(&header)
		_, _ = w.Write(make([]byte, min(header.Size, 512)))
		_ = w.Flush()
	}
	return packed.Bytes()
}

func lies() map[string][]byte {
	file := func(name string, size int64) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeReg, Size: size}
	}
	folder := tar.Header{Name: "0", Typeflag: tar.TypeDir}
	return map[string][]byte{
		"a name above":      forge("1 1", folder, file("0/../../mine", 1)),
		"an absolute name":  forge("1 1", file("/mine", 1)),
		"another path":      forge("1 1", file("0", 1), file("1", 1)),
		"its own name":      forge("1 1", file("mine", 1)),
		"one path twice":    forge("1 1", file("0", 1), file("0", 1)),
		"through a link":    forge("1 1", folder, tar.Header{Name: "0/l", Typeflag: tar.TypeSymlink, Linkname: "../.."}, file("0/l/mine", 1)),
		"inside a file":     forge("1 1", file("0", 1), file("0/x", 1)),
		"nothing":           forge("1 1"),
		"a file cut short":  forge("1 1", folder, file("0/x", 1024)),
		"a size past all":   forge("1 1", file("0", 1<<62)),
		"too many, it says": forge("2000000 1", file("0", 1)),
		"no totals":         forge("", file("0", 1)),
	}
}

func TestALyingHostWritesNothing(t *testing.T) {
	for name, packed := range lies() {
		here := tree{"mine": "kept"}.plant(t)
		_, err := deliver(Request{Paths: []string{"out"}, Dest: here + "/", Force: true}, bytes.NewReader(packed))
		require.Error(t, err, name)
		assert.Equal(t, tree{"mine": "kept"}, treeOf(t, here), name)
	}
}

func TestWhatIsMissedIsNamedFirst(t *testing.T) {
	headers := []tar.Header{{Name: "0", Typeflag: tar.TypeDir}}
	headers = append(headers, slices.Repeat([]tar.Header{{Name: "0/hard", Typeflag: tar.TypeLink, Linkname: "../mine"}}, 30)...)
	headers = append(headers, tar.Header{Name: "0/secret", Typeflag: pack.TypeUnreadable, Linkname: "permission denied"})
	result, err := deliver(Request{Paths: []string{"out"}, Dest: t.TempDir() + "/"}, bytes.NewReader(forge("1 1", headers...)))
	require.NoError(t, err)
	assert.True(t, result.Incomplete)
	assert.Equal(t, LeftOut{"out/secret", "permission denied"}, result.LeftOut[0])
	assert.Equal(t, 31, len(result.LeftOut)+result.MoreLeftOut)
}

// assertOnlyTheCopyChanges delivers an archive for "out", over a folder of that name with links that lead out of it.
func assertOnlyTheCopyChanges(t *testing.T, packed []byte) {
	before := tree{"mine": "/", "mine/a": "kept", "out": "/", "out/.git": "/", "out/l": "->../mine"}
	here := before.plant(t)
	_, err := deliver(Request{Paths: []string{"out"}, Dest: here + "/", Force: true}, bytes.NewReader(packed))
	after := treeOf(t, here)
	if err != nil {
		require.Equal(t, before, after)
	}
	require.Equal(t, "kept", after["mine/a"])
	for name, content := range after {
		if old, existed := before[name]; !existed || old != content {
			require.True(t, strings.HasPrefix(name, "out/"), name)
			require.False(t, slices.ContainsFunc(strings.Split(name, "/"), pack.IsGit), name)
			info, err := os.Lstat(filepath.Join(here, name))
			require.NoError(t, err)
			require.Zero(t, info.Mode()&^(fs.ModeDir|fs.ModePerm|fs.ModeSetgid), name)
		}
	}
}

func FuzzArchive(f *testing.F) {
	for _, packed := range lies() {
		f.Add(packed)
	}
	f.Fuzz(assertOnlyTheCopyChanges)
}

// FuzzEntries gets past the checksums that stop most of FuzzArchive's inputs.
func FuzzEntries(f *testing.F) {
	f.Add("0/l", byte(tar.TypeDir), "0/l/a", byte(tar.TypeReg), "../mine")
	f.Add("0/.g\u200cit", byte(tar.TypeDir), "0/.git/config", byte(tar.TypeReg), "")
	f.Add("0/x", byte(tar.TypeSymlink), "0/x/a", byte(tar.TypeLink), "../../mine")
	f.Fuzz(func(t *testing.T, first string, firstType byte, second string, secondType byte, link string) {
		assertOnlyTheCopyChanges(t, forge("3 2", tar.Header{Name: "0", Typeflag: tar.TypeDir},
			tar.Header{Name: first, Typeflag: firstType, Linkname: link, Mode: 0o6777},
			tar.Header{Name: second, Typeflag: secondType, Linkname: link, Size: 1}))
	})
}
