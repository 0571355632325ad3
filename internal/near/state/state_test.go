package state

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func freshFolder(t *testing.T) Folder {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	folder, err := For("box")
	require.NoError(t, err)
	return folder
}

func TestNames(t *testing.T) {
	for _, name := range []string{"a", "me@box.example-app_2+x", "größe", strings.Repeat("n", maxName)} {
		assert.NoError(t, checkName(name))
	}
	for _, name := range []string{"", ".", "..", "a/b", "-x", "a b", "a\n", "a:b", "\xff", strings.Repeat("n", maxName+1)} {
		_, err := For(name)
		assert.ErrorContains(t, err, "cannot name a workspace", "%q", name)
	}
}

func TestDefaultName(t *testing.T) {
	for _, test := range [][3]string{
		{"box", "", "box"}, {"box", "~", "box"}, {"box", "~/", "box"}, {"box", "/", "box"}, {"box", "..", "box"},
		{"box", "~/src/app/", "box-app"}, {"box", "my app", "box-my-app"}, {"fe80::1", "", "fe80--1"}, {"::", "", "workspace"},
	} {
		assert.Equal(t, test[2], DefaultName(test[0], test[1]))
	}
	rapid.Check(t, func(t *rapid.T) {
		dir := strings.Repeat(rapid.String().Draw(t, "dir"), rapid.IntRange(1, 60).Draw(t, "times"))
		assert.NoError(t, checkName(DefaultName(rapid.String().Draw(t, "host"), dir)+"-headless-123456"))
	})
}

func TestRelativeStateHomeIsIgnored(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "state")
	t.Setenv("HOME", "/home/me")
	folder, err := For("box")
	require.NoError(t, err)
	assert.Equal(t, "/home/me/.local/state/tethermux/box", folder.Path)

	t.Setenv("HOME", "")
	_, err = For("box")
	assert.Contains(t, fault.Hint(err), "XDG_STATE_HOME")
}

func TestStateIsKeptPrivately(t *testing.T) {
	folder := freshFolder(t)
	got, err := folder.Load()
	require.NoError(t, err)
	assert.Zero(t, got)
	assert.NoDirExists(t, folder.Path)

	want := Workspace{V: version, Daemon: "d", Panes: []wire.Pane{{ID: 2, Beside: relay.NoSurface}}, Parked: []wire.Kill{{Daemon: "d", Surface: relay.NoSurface}}}
	require.NoError(t, folder.Update(func(w *Workspace) { *w = want }))
	got, err = folder.Load()
	require.NoError(t, err)
	assert.Equal(t, want, got)

	files, err := filepath.Glob(folder.Path + "/*")
	require.NoError(t, err)
	assert.Len(t, files, 1)
	for _, path := range append(files, folder.Path) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
	}
}

func TestOverlappingUpdatesAllCount(t *testing.T) {
	folder := freshFolder(t)
	var writers sync.WaitGroup
	for id := range relay.SurfaceID(20) {
		writers.Go(func() {
			assert.NoError(t, folder.Update(func(w *Workspace) { w.Quarantined = append(w.Quarantined, id) }))
			_, err := folder.Load()
			assert.NoError(t, err, "a reader never sees half a file")
		})
	}
	writers.Wait()
	got, err := folder.Load()
	require.NoError(t, err)
	assert.Len(t, got.Quarantined, 20)
}

func TestFileThatIsNotUnderstoodIsLeftAlone(t *testing.T) {
	for content, hint := range map[string]string{
		"": "delete it", "{}": "delete it", `{"v":1,"panes":`: "delete it", `{"v":1,"panes":3}`: "delete it", `{"v":2,"panes":3}`: "upgrade",
	} {
		folder := freshFolder(t)
		path := filepath.Join(folder.Path, fileName)
		require.NoError(t, os.MkdirAll(folder.Path, 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		err := folder.Update(func(*Workspace) {})
		assert.ErrorContains(t, err, path)
		assert.Contains(t, fault.Hint(err), hint, content)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, content, string(after))
	}
}

func TestAllListsOnlyWorkspaces(t *testing.T) {
	folder := freshFolder(t)
	all, err := All()
	require.NoError(t, err)
	assert.Empty(t, all)

	require.NoError(t, folder.Update(func(*Workspace) {}))
	require.NoError(t, os.Mkdir(filepath.Join(folder.Path, "../.hidden"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder.Path, "../debug.log"), nil, 0o600))
	all, err = All()
	require.NoError(t, err)
	assert.Equal(t, []Folder{folder}, all)
}

func TestTargetIsStoredWithoutSecrets(t *testing.T) {
	var w Workspace
	for _, target := range []transport.Target{
		{Kind: transport.Via, Dest: "kubectl --token=hunter2hunter2 exec -i pod --"},
		{Kind: transport.SSH, Dest: "box", Options: []string{"ProxyCommand=env API_TOKEN=hunter2hunter2 tunnel %h"}},
	} {
		w.SetTarget(target)
		assert.True(t, w.Masked)
		assert.NotContains(t, w.Target.Dest+strings.Join(w.Target.Options, " "), "hunter2")
		assert.Contains(t, target.Dest+strings.Join(target.Options, " "), "hunter2", "the caller still has to dial it")
	}

	// A target that is masked cannot be dialled again, so ordinary ones must come through whole.
	for _, target := range []transport.Target{
		{Kind: transport.Via, Dest: "kubectl exec -i -n team pod --"},
		{Kind: transport.Via, Dest: "docker exec -i -u 1000:1000 " + strings.Repeat("0123456789abcdef", 4)},
		{Kind: transport.Via, Dest: "srun -p gpu --jobid=12345 --overlap"},
		{Kind: transport.SSH, Dest: "ssh://me@box:2222"},
		{Kind: transport.SSH, Dest: "me@box", Options: []string{
			"PasswordAuthentication=no", "PubkeyAuthentication yes", "StrictHostKeyChecking=accept-new", "IdentityFile=/keys/id",
			"PreferredAuthentications=publickey,password", "HostKeyAlias=box", "NumberOfPasswordPrompts=1", "AddKeysToAgent=yes",
			"GSSAPIDelegateCredentials=yes", "SecurityKeyProvider=internal", "ProxyCommand=ssh -p 22 -W %h:%p gateway",
		}},
	} {
		w.SetTarget(target)
		assert.False(t, w.Masked)
		assert.Equal(t, target, w.Target)
	}
}

func TestEndDropsOnlyThatDaemonsKills(t *testing.T) {
	w := Workspace{Daemon: "new", Panes: make([]wire.Pane, 1), Parked: []wire.Kill{{Daemon: "new"}, {Daemon: "old"}}}
	w.End()
	assert.Equal(t, Workspace{Parked: []wire.Kill{{Daemon: "old"}}, Seen: w.Seen}, w)
}
