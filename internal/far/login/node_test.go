package login

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFoldersOfEarlierNamesAreFoundAndThoseOfOtherNodesAreNot(t *testing.T) {
	logInAs(t, "sh", nil)
	own, err := StateDir()
	require.NoError(t, err)
	self := thisNode()
	require.NotEmpty(t, self.boot)
	require.Equal(t, self, signerOf(own))

	const noMarker = -1
	for name, c := range map[string]struct {
		signer    string
		markerAge time.Duration
		ours      bool
	}{
		"renamed":                  {self.machine + " " + self.boot, 0, true},
		"renamed and rebooted":     {self.machine + " earlier", time.Hour, self.machine != ""},
		"unsigned, and ended":      {"", noMarker, true},
		"unsigned, and running":    {"", 0, false},
		"made from the same image": {self.machine + " other", 0, false},
		"another node, silent":     {"other other", time.Hour, false},
	} {
		dir := filepath.Join(filepath.Dir(own), name)
		writeFiles(t, dir, map[string]string{nodeFile: c.signer, "w.journal": ""})
		if c.markerAge != noMarker {
			writeFiles(t, dir, map[string]string{"w" + MarkerSuffix: ""})
			then := time.Now().Add(-c.markerAge)
			require.NoError(t, os.Chtimes(filepath.Join(dir, "w"+MarkerSuffix), then, then))
		}
		assert.Equal(t, c.ours, slices.Contains(StateDirs(), dir), name)
		assert.Equal(t, !c.ours, slices.Contains(OtherNodesStateDirs(), dir), name)
	}
}
