package bench

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/listing"
)

// answerToAPrompt times the whole of `answer`, which returns once the agent has gone on. The workspace is attached.
func answerToAPrompt(r *rig) []figure {
	dialog, err := filepath.Abs("../demo-dialog.sh")
	require.NoError(r, err)
	s := r.session(ours, shaped)
	name := filepath.Base(s.file)
	r.terminal(s.argv(fmt.Sprintf("while sh %s make; do sleep 0.2; done", quote(dialog)), "--viewer", "none")).await("proceed")
	r.sshd.WAN.Delay(statusRoundTrip)
	defer r.sshd.WAN.Delay(0)
	took := inTurn(15, func() time.Duration {
		r.run(r.binary, "wait", name, "--until", "blocked")
		var workspaces []listing.Workspace
		require.NoError(r, json.Unmarshal([]byte(r.run(r.binary, "status", name, "--json")), &workspaces))
		start := time.Now()
		r.run(r.binary, "answer", name, workspaces[0].Panes[0].Agent.Prompt.ID, "yes")
		return time.Since(start)
	})
	return []figure{{
		work: "From `answer` to the agent going on, beyond a round trip", ours: short(took[0]), against: "round trip " + short(statusRoundTrip),
		value: float64(took[0]-statusRoundTrip) / float64(time.Millisecond), unit: millis, reach: atMost(300),
	}}
}
