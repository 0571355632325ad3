package footprint

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyMappingsThatHoldNothingOfTheirOwnAreClean(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 00:2d 15    /my bin/program
Rss:                 900 kB
Anonymous:             0 kB
00500000-00600000 r--p 00100000 00:2d 15    /my bin/program
Anonymous:            40 kB
00600000-00700000 rw-p 00200000 00:2d 15    /my bin/program
Anonymous:             0 kB
00700000-00800000 r--p 00000000 00:2d 16    /other/my bin/program
Anonymous:             0 kB
00800000-00900000 ---p 00000000 00:00 0
Anonymous:             0 kB
`
	assert.Equal(t, []mapping{{0x400000, 0x500000}}, cleanMappings(smaps, "/my bin/program"))
}

func TestThisProgramHasCleanMappings(t *testing.T) {
	program, err := os.Executable()
	require.NoError(t, err)
	smaps, err := os.ReadFile("/proc/self/smaps")
	require.NoError(t, err)
	assert.NotEmpty(t, cleanMappings(string(smaps), program))
}
