package transcript

import (
	"testing"
	"time"

	"tethermux/internal/far/conversation"
	"tethermux/internal/test/testrig"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePinnedOffsetsAreRestored(t *testing.T) {
	at := func(nanoseconds int64) time.Time { return time.Unix(1e9, nanoseconds).UTC() }
	want := saved{Enabled: at(1), Followers: map[int]*follower{2: {
		Pane: 3, Since: at(4), Headless: true, Ended: true,
		Process: &conversation.Process{PID: 2, ConfigDir: "/c", Started: at(5), Team: "team", Name: "name", Session: "session"},
		Sessions: []*session{{
			Main:      file{Path: "/c/main.jsonl", Inode: 6, Offset: 7, Since: at(8), Earlier: 9, Begun: true, Latest: at(10)},
			Subagents: map[string]*file{"subagent": {Path: "/c/subagent.jsonl", Offset: 11}},
		}},
		Calls: calls{Open: map[string]Event{"call": {
			What: "called", Pane: 3, Agent: "agent", Subagent: "subagent", Session: "session", Call: "call", Tool: "Bash", Input: "ls", By: "rule", Detail: "detail",
		}}},
	}}}
	testrig.Filled(t, want)
	today := (&Watcher{enabled: want.Enabled, followers: want.Followers}).Saved()
	for _, data := range [][]byte{today, testrig.Pinned(t, "deeds-1.json", today)} {
		w := New(nil)
		require.NoError(t, w.Restore(data))
		assert.Equal(t, want, saved{w.enabled, w.followers})
	}
}
