package hostbin

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
)

func assertLoads(t *testing.T, binary Binary, want []byte) {
	t.Helper()
	plain, err := binary.Load(false)
	require.NoError(t, err)
	assert.Equal(t, Payload{Data: want, Size: len(want), SHA256: digest(want)}, plain)
	packed, err := binary.Load(true)
	require.NoError(t, err)
	packed.Data, err = extract(packed.Data)
	require.NoError(t, err)
	assert.Equal(t, plain, packed)
}

func TestArchivesServeTheirOwnPlatforms(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, ArchiveDir)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, WriteArchive(dir, "darwin/arm64", []byte("old")))
	require.NoError(t, WriteArchive(dir, "darwin/arm64", []byte("for a Mac")))
	require.NoError(t, WriteArchive(dir, "linux/amd64", []byte("for a server")))
	set, err := fromArchives(os.DirFS(root))
	require.NoError(t, err)

	for platform, content := range map[Platform]string{"darwin/arm64": "for a Mac", "linux/amd64": "for a server"} {
		binary, err := set.For(platform)
		require.NoError(t, err)
		assert.Equal(t, digest([]byte(content))[:idLength], binary.ID)
		assertLoads(t, binary, []byte(content))
	}
	_, err = set.For("linux/arm64")
	assert.Contains(t, fault.Hint(err), "make install")
	_, err = set.For("plan9/386")
	assert.Contains(t, fault.Hint(err), "Linux and macOS")

	require.NoError(t, os.WriteFile(filepath.Join(dir, archiveName("linux/arm64")), []byte("no archive at all"), 0o600))
	_, err = fromArchives(os.DirFS(root))
	assert.ErrorContains(t, err, "linux-arm64.gz")
}

func TestOverrideServesAnyHostAndIsNamedByContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "host")
	ids := map[string]bool{}
	for _, last := range "aba" {
		content := append(bytes.Repeat([]byte("x"), 100_000), byte(last))
		require.NoError(t, os.WriteFile(path, content, 0o600))
		set, err := Available(path)
		require.NoError(t, err)
		binary, err := set.For("plan9/386")
		require.NoError(t, err)
		assertLoads(t, binary, content)
		ids[binary.ID] = true
	}
	assert.Len(t, ids, 2)

	for _, bad := range []string{path + "-missing", filepath.Dir(path), os.DevNull} {
		_, err := Available(bad)
		assert.Contains(t, fault.Hint(err), "--host-binary", bad)
	}
}

func TestOwnPlatformIsAlwaysServed(t *testing.T) {
	set, err := Available("")
	require.NoError(t, err)
	binary, err := set.For(Own)
	require.NoError(t, err)
	payload, err := binary.Load(false)
	require.NoError(t, err)
	assert.True(t, hasBuildID(payload.Data[:32<<10]), "every connection would hash the whole executable")
}
