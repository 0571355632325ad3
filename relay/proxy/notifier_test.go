package proxy

import (
	"fmt"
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

func TestEveryNewWarningOfOursIsShown(t *testing.T) {
	screen := &flashScreen{}
	n := &notifier{ctx: t.Context(), screen: screen, debug: zerolog.Nop()}
	for i := range 100 {
		n.warn(fmt.Sprint("warning ", i))
	}
	n.warn("warning 99")
	assert.Len(t, screen.flashed, 100)
	assert.Len(t, n.warnings, maxWarnings)
	n.announce("warning 99")
	assert.Equal(t, []string{"warning 99", "warning 99"}, screen.flashed[99:])
}

func TestTheHostCannotCrowdOutOurWarnings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		screen := &flashScreen{}
		n := &notifier{ctx: t.Context(), screen: screen, debug: zerolog.Nop()}
		n.warn("ours")
		for minute := range 10 {
			for i := range 20 {
				n.warnFromHost(fmt.Sprint(minute, i))
			}
			time.Sleep(hostWarningPeriod)
		}
		assert.Len(t, screen.flashed, 1+10*maxHostWarnings)
		assert.Equal(t, "ours", n.warnings[0].text)
	})
}
