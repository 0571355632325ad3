package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPruneLeavesOnlyTheLogOfWhatHasEnded(t *testing.T) {
	r := newLeadRig(t)
	files := func(pattern string) (names []string) {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			names = append(names, filepath.Base(path))
		}
		return names
	}
	onHost := r.far.Home + "/.local/state/tethermux/*/*"
	r.ok(r.cli("ssh", "-F", r.far.Config, "--name", "live", "--detach", "box", "--", "cat"))
	r.ok(r.cli(r.claude("api/app", "--detach")...))
	r.until("the conversation is noted", func() bool { return len(files(onHost+".conversation")) == 1 })
	key, _, _ := strings.Cut(files(onHost + ".conversation")[0], ".")
	r.ok(r.cli("send", "box-app", "lead", "tmux run 'true while-detached'; exit 3"))
	r.until("it ends", func() bool {
		return strings.Contains(r.cli("ls", "-F", r.far.Config, "box").stdout, "box-app  crashed")
	})

	assert.Contains(t, r.cli("prune", "live").stderr, "live was not pruned: it is running")
	assert.Contains(t, r.cli("prune", "app").stderr, "only a whole name")
	assert.Equal(t, "pruned box-app", r.ok(r.cli("prune")))
	assert.Empty(t, files(r.far.Home+"/.local/state/tethermux/*/"+key+"*"))
	here := r.home + "/.local/state/tethermux/box-app"
	assert.Subset(t, []string{"audit.jsonl", "audit.lock"}, files(here+"/*"))
	assert.Contains(t, r.ok(r.cli("audit", "box-app")), "while-detached")
	assert.Empty(t, r.ok(r.cli("prune")))

	assert.Equal(t, "pruned box-app", r.ok(r.cli("prune", "--logs")))
	assert.NoDirExists(t, here)
	r.ok(r.cli("send", "live", "lead", "still here"))
}

func TestKillSaysWhatWorkItEnded(t *testing.T) {
	const working = `printf '\033]7501;state=working\a'; exec cat`
	r := newRig(t)
	r.open("attached", "box")
	r.ok(r.cli("ssh", "-F", r.far.Config, "--name", "detached", "--detach", "box", "--", "cat"))
	for _, name := range []string{"attached", "detached"} {
		r.ok(r.cli("tmux", name, "--", "split-window", "-d", working))
		r.until("it works", func() bool { return strings.Contains(r.cli("status", name).stdout, "working") })
		assert.Contains(t, r.cli("kill", name).stderr, "ended "+name+" and its 2 panes: %1 was working")
	}
}
