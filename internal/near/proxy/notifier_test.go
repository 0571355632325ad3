package proxy

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
)

// flashScreen keeps the warnings that it is given.
type flashScreen struct {
	noticeScreen
	flashed []string
}

func (*flashScreen) live() bool                     { return true }
func (*flashScreen) hasScreen() bool                { return true }
func (*flashScreen) showOutage(string)              {}
func (s *flashScreen) flashWarnings(lines []string) { s.flashed = append(s.flashed, lines...) }

func TestAWarningThatALostLinkCutShortShowsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		screen := &flashScreen{}
		n := &notifier{ctx: t.Context(), screen: screen, debug: zerolog.Nop()}
		n.connected()
		n.warn("read")
		time.Sleep(2 * warningDuration)
		n.warn("covered")
		n.disconnected("cut")
		n.warn("too late")
		time.Sleep(time.Minute)
		n.disconnected("refused")

		screen.flashed = nil
		n.connected()
		n.showWarnings()
		assert.Equal(t, []string{"covered", "too late"}, screen.flashed)
	})
}
