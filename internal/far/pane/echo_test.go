package pane

import (
	"strings"
	"testing"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/vt"
	"tethermux/internal/shared/wire"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEchoThatMayBeAKernelsIsMarked(t *testing.T) {
	const pastes, alternate = `printf '\033[?2004h'; `, `printf '\033[?1049h'; `
	for name, c := range map[string]struct {
		setUp  string
		marked bool
	}{
		"a script":            {"", true},
		"a line editor":       {"stty -icanon -echo; ", false},
		"an editor":           {pastes + alternate + "stty -icanon -echo; ", false},
		"a script behind ssh": {"stty raw -echo; ", true},
		"a shell behind ssh":  {pastes + "stty raw -echo; ", false},
		"anything in tmux":    {pastes + alternate + "stty raw -echo; ", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			m := &mirror{Screen: screen.New(80, 24, 0)}
			NewView(f.Terminal, m, wire.Open{Credit: 1 << 20}).Attach(wire.Size{})
			require.NoError(t, f.Start(1, shell(c.setUp+"printf ready:; exec cat")))
			f.shows("ready:")
			f.Press([]byte("4"), nil)
			f.shows("ready:4")
			f.Inspect(func(*screen.Screen) { assert.Equal(t, c.marked, strings.ContainsRune(m.got.String(), vt.KernelEcho)) })
		})
	}
}
