package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

func open(t *testing.T, bridge []string, template ...string) error {
	v, err := New(template)
	require.NoError(t, err)
	_, err = v.Open(t.Context(), nil, &viewer.Pane{Pane: wire.Pane{Title: "far title"}, Bridge: bridge})
	return err
}

func TestBridgeArrivesWholeAndNothingElseIsSubstituted(t *testing.T) {
	words := []string{"a b", "it's", "$HOME;", "%3", "{bridge}", "{title}"}
	for name, template := range map[string][]string{
		"as words":        {"env", "{bridge}"},
		"as a shell line": {"sh", "-c", "exec {bridge}"},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "got")
			require.NoError(t, open(t, append([]string{"sh", "-c", `printf '%s\n' "$@" >"$0"`, file}, words...), template...))
			assert.EventuallyWithT(t, func(c *assert.CollectT) {
				got, _ := os.ReadFile(file)
				assert.Equal(c, strings.Join(words, "\n")+"\n", string(got))
			}, 30*time.Second, 10*time.Millisecond)
		})
	}
	argv := expand([]string{"open", "{title}", "{bridge}"}, []string{"b"})
	assert.Equal(t, []string{"open", "{title}", "b"}, argv)
}

func TestBadOpenersAreRefusedWithAnExample(t *testing.T) {
	for want, template := range map[string][]string{
		"has no command":  nil,
		"has no {bridge}": {"sh", "-c", "true"},
		"cannot run":      {"no-such-opener", "{bridge}"},
	} {
		_, err := New(template)
		assert.ErrorContains(t, err, want)
		assert.Contains(t, fault.Hint(err), "[viewer] command")
	}
}

func TestFailureCarriesTheOpenersWords(t *testing.T) {
	// On a busy machine an opener can outlast failWindow, so this tries again.
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.EqualError(c, open(t, []string{"b"}, "sh", "-c", "echo no display >&2; exit 1", "{bridge}"), "sh: no display")
	}, 30*time.Second, 10*time.Millisecond)
}

func TestOpenerMayStayRunning(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, open(t, []string{dir}, "sh", "-c", `while [ -d "$0" ]; do sleep 1; done`, "{bridge}"))
}
