package footprint

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyKnownShellsAreTrustedWithResizes(t *testing.T) {
	for program, want := range map[string]bool{"dash": true, "busybox": true, "bash": false} {
		dir := t.TempDir()
		sh := filepath.Join(dir, "sh")
		require.NoError(t, os.Symlink(program, sh))
		assert.False(t, trapsResizes(sh), "a broken link to %s", program)
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), nil, 0o600))
		assert.Equal(t, want, trapsResizes(sh), program)
	}
}
