package pane

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

func TestAPaneThatHasEndedKeepsItsLastFolder(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	var f *fixture
	start := func(script string) {
		if f != nil {
			f.Close()
		}
		f = newFixture(t)
		process := shell(script)
		process.Dir = filepath.Dir(folder)
		require.NoError(t, f.Start(1, process))
	}
	moves := "cd " + folder + "; echo moved; read line"

	start("true")
	<-f.exits
	assert.Equal(t, filepath.Dir(folder), f.Folder(), "it never moved")

	start(moves)
	f.shows("moved")
	require.NoError(t, f.Type([]byte("\r")))
	<-f.exits
	assert.Equal(t, folder, f.Folder(), "a line ended it")

	start(moves)
	f.shows("moved")
	f.Close()
	assert.Equal(t, folder, (<-f.closes).Dir, "it was killed")

	start(moves)
	testrig.Until(t, "output has the folder saved", func() bool { return string(f.saver.store.Get(folderKey)) == folder })
}
