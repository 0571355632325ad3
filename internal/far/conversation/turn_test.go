package conversation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agent"
)

func TestTheEndOfATranscriptTellsWhereTheTurnStands(t *testing.T) {
	reply := func(id, reason, block string) string {
		return `{"type":"assistant","timestamp":"2030-01-02T03:04:05Z","message":{"id":"` + id + `","stop_reason":"` + reason + `","content":[` + block + "]}}\n"
	}
	long := strings.Repeat("word ", 50000)
	path := filepath.Join(t.TempDir(), "t.jsonl")
	text := reply("m1", "end_turn", `{"type":"text","text":"old"}`) +
		reply("m2", "end_turn", `{"type":"text","text":"first"}`) + reply("m2", "end_turn", `{"type":"text","text":"`+long+`"}`) +
		`{"type":"api-request","message":{"content":"no message"}}` + "\n" + `{"type":"user","message":{"content":"<command-name>/cost"}}` + "\n"
	require.NoError(t, os.WriteFile(path, []byte(text+`{"type":"user","half writ`), 0o600))
	assert.Equal(t, agent.Finished, readTurn(path, false).Ending)
	assert.Equal(t, "first\n\n"+long, LastMessage(path))

	text += reply("m3", "tool_use", `{"type":"tool_use","id":"a"}`) + reply("m3", "tool_use", `{"type":"tool_use","id":"b"}`) +
		`{"type":"user","timestamp":"2030-01-02T03:04:06Z","message":{"content":[{"type":"tool_result","tool_use_id":"a"}]}}` + "\n"
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	turn := readTurn(path, false)
	assert.Equal(t, agent.NotEnded, turn.Ending)
	require.Len(t, turn.Waiting, 1)
	assert.Equal(t, "b", turn.Waiting[0].ID)
	assert.Equal(t, "first\n\n"+long, LastMessage(path), "calls have no text")
}
