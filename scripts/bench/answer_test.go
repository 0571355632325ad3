package bench

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/listing"
	"tethermux/internal/test/mockapi"
)

// answerToAPrompt times the whole of `answer`, which returns once the real Claude Code has gone on. The workspace is attached.
func answerToAPrompt(r *rig) []figure {
	program := os.Getenv("TETHERMUX_TEST_CLAUDE")
	require.NotEmpty(r, program, "run this with `make bench`")
	api := httptest.NewServer(mockapi.Handler(mockapi.Team("echo")))
	r.Cleanup(api.Close)
	s := r.session(ours, shaped)
	name := filepath.Base(s.file)
	t := r.terminal(s.argv(r.claudeLead(program, api.URL), "--viewer", "none"))
	t.await("for shortcuts")
	r.sshd.WAN.Delay(statusRoundTrip)
	defer r.sshd.WAN.Delay(0)
	took := inTurn(15, func() time.Duration {
		r.run(r.binary, "wait", name, "--until", "idle")
		r.run(r.binary, "send", name, "lead", mockapi.Script(mockapi.Bash("touch made"), mockapi.Step{Say: "Made."}), "--until", "blocked")
		var workspaces []listing.Workspace
		require.NoError(r, json.Unmarshal([]byte(r.run(r.binary, "status", name, "--json")), &workspaces))
		start := time.Now()
		r.run(r.binary, "answer", name, workspaces[0].Panes[0].Agent.Prompt.ID, "yes")
		return time.Since(start)
	})
	return []figure{{
		work: "From `answer` to Claude Code going on, beyond a round trip", ours: short(took[0]), against: "round trip " + short(statusRoundTrip),
		value: float64(took[0]-statusRoundTrip) / float64(time.Millisecond), unit: millis, reach: atMost(300),
	}}
}
