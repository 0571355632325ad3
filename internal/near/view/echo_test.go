package view

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/vt"
	"tethermux/internal/test/testrig"
)

// longTrip is long enough that no guess falls overdue on a loaded machine.
const longTrip = 20 * time.Second

func (r *rig) measure(rtt time.Duration) { r.load.Store(&link.Load{RTT: rtt, RecentRTT: rtt}) }

// typeIn returns once the view has dealt with the keys.
func (r *rig) typeIn(keys string) { r.reader.read([]byte(keys)) }

// predicting returns a view that has had one key echoed over a link with that round trip.
func predicting(t *testing.T, rtt time.Duration) (*rig, *emulator) {
	r, e := watching(t)
	r.options.Repaint = func() { r.watch(1) }
	r.show("\n\n\n$ ")
	r.measure(2 * slowTrip)
	r.typeIn("a")
	require.EqualValues(t, 2, r.views, "the first key asks for a painting")
	r.show("\n\n\n$ ")
	r.show("a")
	r.mu.Lock()
	// On a slow machine the first echo was late enough to be trusted, and this key is drawn as a guess.
	r.echo.out.write(r.echo.predictor.Typed(nil, []byte("z"), time.Now().Add(-longTrip/2), longTrip))
	r.mu.Unlock()
	r.show("z")
	r.measure(rtt)
	return r, e
}

func (e *emulator) prompt() string { return e.lines(0)[3] }

func TestAFastLinkHasNoPredictor(t *testing.T) {
	r, _ := watching(t)
	r.options.Repaint = func() { t.Error("a painting was asked for") }
	r.show("$ ")
	r.measure(time.Millisecond)
	r.typeIn("a")
	assert.Nil(t, r.echo.predictor)

	r, e := predicting(t, longTrip)
	r.typeIn("b")
	r.measure(time.Millisecond)
	r.show("\a")
	assert.Nil(t, r.echo.predictor)
	assert.Equal(t, "$ az", e.prompt())
}

func TestGuessesGoWhenNoEchoCanCome(t *testing.T) {
	for name, interrupt := range map[string]func(*rig){
		"a lost link": func(r *rig) { r.Unwatch() },
		"a release":   func(r *rig) { r.Release() },
		"a question":  func(r *rig) { ask(r.t, r, Question{Text: "open?"}) },
	} {
		t.Run(name, func(t *testing.T) {
			r, e := predicting(t, longTrip)
			r.typeIn("bc")
			require.Equal(t, "$ azbc", e.prompt())
			interrupt(r)
			r.typeIn("d")
			assert.Equal(t, "$ az", e.prompt())
		})
	}
}

func TestAnOverdueGuessGoesByItself(t *testing.T) {
	r, e := predicting(t, 2*slowTrip)
	r.typeIn("Q")
	testrig.Until(t, "the guess goes", func() bool { return e.prompt() == "$ az" })
	_, sent := e.drawn()
	assert.Contains(t, sent, "Q")
}

func TestTheKernelsEchoEndsGuessing(t *testing.T) {
	r, e := predicting(t, longTrip)
	r.typeIn("4")
	r.show(string(rune(vt.KernelEcho)) + "4")
	r.typeIn("PIN")
	_, sent := e.drawn()
	assert.Equal(t, "$ az4", e.prompt())
	assert.NotContains(t, sent, "P")
}

func TestGuessesAndABannerLeaveEachOtherAlone(t *testing.T) {
	r, e := predicting(t, longTrip)
	r.typeIn("bc")
	r.Banner("a warning")
	r.show("b")
	assert.Equal(t, []string{" a warning", "", "", "$ azbc"}, e.lines(0))
	assert.Equal(t, "abc", r.input(3))
}
