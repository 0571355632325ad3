package upload

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

func TestAFileStaysInsideItsPrivateFolder(t *testing.T) {
	folder := Folder(t.TempDir() + "/uploads")
	for name, want := range map[string]string{
		"Screen Shot (é).png": "Screen_Shot__é_.png", "../../x": ".._.._x", "..": "file", ".partial": ".partial",
		strings.Repeat("n", 300) + ".txt": strings.Repeat("n", maxName-4) + ".txt",
	} {
		path, err := folder.receive(wire.Upload{Name: name, Size: 2}, strings.NewReader("ab"))
		require.NoError(t, err)
		assert.Equal(t, want, filepath.Base(path))
		assert.Equal(t, string(folder), filepath.Dir(filepath.Dir(path)))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
	folder.Remove()
	assert.NoDirExists(t, string(folder))
}

func TestAFileThatIsNotWholeLeavesNothing(t *testing.T) {
	folder := Folder(t.TempDir())
	cut := io.MultiReader(strings.NewReader("a"), iotest.ErrReader(link.Lost))
	for _, data := range []io.Reader{strings.NewReader("a"), cut} {
		_, err := folder.receive(wire.Upload{Name: "x", Size: 2}, data)
		require.Error(t, err)
		left, _ := os.ReadDir(string(folder))
		assert.Empty(t, left)
	}
}
