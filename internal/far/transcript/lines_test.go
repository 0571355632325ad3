package transcript

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agent"
)

func shortened(line string, piece int) []byte {
	var s shortener
	for len(line) > 0 {
		n := min(piece, len(line))
		s.write([]byte(line[:n]))
		line = line[n:]
	}
	return s.out
}

func TestWhatFollowsALargeMemberIsKept(t *testing.T) {
	for name, large := range map[string]string{
		"one string":   `"` + strings.Repeat("x", 5<<20) + `"`,
		"escapes":      `"x` + strings.Repeat(`\u00e9\"\\`, 1<<17) + `"`,
		"many strings": `{"lines":[` + strings.Repeat(`"a, b}",`, 1<<19) + `""]}`,
		"nesting":      strings.Repeat("[", 2<<20) + strings.Repeat("]", 2<<20),
	} {
		out := shortened(`{"a":1,"large":`+large+`,"z":{"b":"c"}}`, 4099)
		var got struct{ Z struct{ B string } }
		require.NoError(t, json.Unmarshal(out, &got), name)
		assert.Equal(t, "c", got.Z.B, name)
		assert.Less(t, len(out), maxMember, name)
	}
}

// FuzzShortener puts its text where a long string is cut, and checks that JSON stays JSON.
func FuzzShortener(f *testing.F) {
	f.Add(`\u00e9\\\"x`, uint8(3), uint8(1))
	f.Add(`","b":[{"c":"\n"}],"d":"`, uint8(0), uint8(200))
	f.Fuzz(func(t *testing.T, text string, before, piece uint8) {
		line := `{"a":"` + strings.Repeat("x", longString-int(before)) + text + `"}`
		out := shortened(line, 1000+int(piece))
		assert.LessOrEqual(t, len(out), len(line))
		if json.Valid([]byte(line)) {
			assert.True(t, json.Valid(out))
		}
	})
}

// FuzzRecords checks that no transcript gives a call twice, ends one twice, or makes an id without bounds.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(use("a", "ls") + started("a", "ls") + result("a", byRule) + result("a", byRule) + use("a", "ls") + reply("m", "done")))
	f.Add([]byte(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":7},null]},"permissionDecision":[]}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var c calls
		var events []Event
		for line := range bytes.Lines(data) {
			new(file).take(line, func(r *agent.Record, earlier bool) { events = c.read(events, r, Event{}, earlier) })
		}
		type key struct {
			id     string
			called bool
		}
		seen := map[key]bool{}
		for _, e := range append(events, c.abandon()...) {
			k := key{e.Call, e.What == Called}
			assert.False(t, e.Call != "" && seen[k], "%v came twice", k)
			assert.LessOrEqual(t, len(e.Call), maxWord)
			seen[k] = true
		}
	})
}
