package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAConfigThatIsBrokenOrGoneLiftsNothingAndSparesSend(t *testing.T) {
	r := newRig(t)
	r.configure("[audit]\npatterns = ['corp-[0-9]+']\nmy_text = true")
	r.ok(r.cli("ssh", "-F", r.far.Config, "--name", "w", "--detach", "box", "--", "cat"))
	r.configure("[policy]\nmax_pane = 3")
	r.ok(r.cli("send", "w", "lead", "use corp-123"))
	r.ok(r.cli("tmux", "w", "--", "send-keys", "corp-123"))
	log, err := os.ReadFile(r.home + "/.local/state/tethermux/w/audit.jsonl")
	require.NoError(t, err)
	assert.Contains(t, string(log), "surface.send_text")
	assert.NotContains(t, string(log), "corp-123")

	require.NoError(t, os.Remove(r.home+"/.config/tethermux/config.toml"))
	assert.Contains(t, r.cli("attach", "w").stderr, "the configuration is gone")
}
