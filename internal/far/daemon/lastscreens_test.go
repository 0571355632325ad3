package daemon

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestLastScreensAreRedacted(t *testing.T) {
	var screens lastScreens
	redactor, err := redact.New(redact.Rules{Patterns: []string{`ticket-\d+`}})
	require.NoError(t, err)
	screens.add(wire.LastScreen{Pane: 1, Text: "it doesn't work\n$ mysql --password hunter2\n$ export API_TOKEN=hunter3\n" +
		"-----BEGIN PRIVATE KEY-----\nhunter4hunter4\n-----END PRIVATE KEY-----\nsee ticket-77\nFATAL: out of memory\n\n\n"})
	last, kept := screens.get(1, redactor)
	require.True(t, kept)
	assert.NotContains(t, last.Text, "hunter")
	assert.NotContains(t, last.Text, "ticket-77")
	assert.True(t, strings.HasSuffix(last.Text, "\nFATAL: out of memory"), last.Text)
}

func TestLastScreensAreBoundedAndKeepTheLead(t *testing.T) {
	var screens lastScreens
	for id := range relay.SurfaceID(100) {
		screens.add(wire.LastScreen{Pane: id, Lead: id == 0, Text: "short"})
	}
	screens.add(wire.LastScreen{Pane: 100, Text: strings.Repeat("a line\n", 1e5) + "the end"})
	assert.Len(t, screens.all(nil), wire.MaxLastScreens)
	for id, want := range map[relay.SurfaceID]bool{0: true, 1: false, 69: false, 70: true} {
		_, kept := screens.get(id, nil)
		assert.Equal(t, want, kept, id)
	}
	last, _ := screens.get(100, nil)
	assert.LessOrEqual(t, len(last.Text), wire.MaxLastScreen)
	assert.Regexp(t, `^(a line\n)+the end$`, last.Text)
}
