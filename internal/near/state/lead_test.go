package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var (
	alice = transport.Target{Kind: transport.SSH, Dest: "alice@box"}
	bob   = transport.Target{Kind: transport.SSH, Dest: "bob@box"}
)

func TestAnotherDestinationGetsALongerName(t *testing.T) {
	require.NoError(t, freshFolder(t).Update(func(w *Workspace) { *w = Workspace{Target: alice, Daemon: "d"} }))
	lead := Lead{Kind: launch.KindShell}
	for want, target := range map[string]transport.Target{"box": alice, "box-shell": bob} {
		usable, guess, err := UsableNames(DefaultNames("box", target, lead), target, lead, nil)
		require.NoError(t, err)
		assert.Equal(t, want, guess)
		assert.Equal(t, want, usable[0])
	}
}

func TestLongerNameSaysWhatDiffers(t *testing.T) {
	first := Lead{Kind: launch.KindShell, Dir: "api/app"}
	require.NoError(t, freshFolder(t).Update(func(w *Workspace) { *w = Workspace{Target: alice, Daemon: "d", Lead: &first} }))
	for want, lead := range map[string]Lead{
		"box": first, "box-web-app": {Kind: launch.KindShell, Dir: "web/app"}, "box-claude": {Kind: launch.KindClaude, Dir: "api/app"},
	} {
		_, guess, err := UsableNames(DefaultNames("box", alice, lead), alice, lead, nil)
		require.NoError(t, err)
		assert.Equal(t, want, guess)
	}
}

func TestDefaultNamesAreValid(t *testing.T) {
	long := string(make([]rune, 200)) + "x"
	for _, dir := range []string{"", "~", "/", "..", "a/../b", "größe/my app", long + "/" + long} {
		for _, name := range DefaultNames(DefaultName("box", dir), alice, Lead{Kind: launch.KindClaude, Dir: dir}) {
			assert.NoError(t, checkName(name), dir)
		}
	}
}

func TestListedNameNeverTakesARunningOneAndIsNotGuessed(t *testing.T) {
	folder := freshFolder(t)
	running := []wire.Status{{Name: "box", Daemon: string(relay.NewWorkspaceID())}, {Name: "../up", Daemon: string(relay.NewWorkspaceID())}}
	require.NoError(t, NoteListed(alice, nil, running))
	require.NoError(t, NoteListed(bob, nil, running))
	_, err := folder.Find()
	assert.ErrorContains(t, err, "listed on both alice@box and bob@box")

	require.NoError(t, NoteListed(alice, nil, nil))
	found, err := folder.Find()
	require.NoError(t, err)
	assert.Equal(t, bob, found.Target)
	assert.Equal(t, running[0].Daemon, found.Daemon)

	require.NoError(t, NoteListed(alice, nil, running))
	found, err = folder.Find()
	require.NoError(t, err)
	assert.Equal(t, bob, found.Target)
}
