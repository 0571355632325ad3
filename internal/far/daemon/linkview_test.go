package daemon

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// quiet is a link's stream that takes everything and says nothing.
type quiet struct{ io.Reader }

func (quiet) Write(p []byte) (int, error) { return len(p), nil }
func (quiet) Close() error                { return nil }

func TestOtherPanesWaitForTheLeadsPainting(t *testing.T) {
	panes := pane.NewSet(nil, nil, pane.Events{})
	views := &newLink(quiet{}).views
	for id := range relay.SurfaceID(2) {
		terminal := panes.Open(id, 80, 24, 2000)
		terminal.Print([]byte(strings.Repeat(strings.Repeat("x", 79)+"\r\n", 2000)))
		views.open(uint32(id), terminal, wire.Open{Surface: id, Credit: 1})
	}
	second := views.byStream[1]
	views.attachWaiting()
	assert.False(t, second.terminal.Painting(second.view))

	panes.Get(0).Grant(views.lead.view, 1<<20)
	views.attachWaiting()
	assert.True(t, second.terminal.Painting(second.view))
}
