package tmux

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

func TestBothFormsOfALayoutAreRead(t *testing.T) {
	want := parseLayout("0000,80x24,0,0{40x24,0,0,0,39x24,41,0[39x12,41,0,3,39x11,41,13,12]}")
	require.Len(t, want.leaves(), 3)
	assert.Equal(t, want, parseLayout(`{"V":2,"L":{"t":"h","w":80,"h":24,"x":0,"y":0,"c":[`+
		`{"t":"p","w":40,"h":24,"x":0,"y":0,"a":true,"i":0,"I":"%0"},{"t":"v","w":39,"h":24,"x":41,"y":0,"c":[`+
		`{"t":"p","w":39,"h":12,"x":41,"y":0,"l":0,"i":1,"I":"%3"},{"t":"p","w":39,"h":11,"x":41,"y":13,"I":"%12","i":2}]}]}}`))
}

func TestUnknownAndFloatingLayoutsAreNotRead(t *testing.T) {
	for _, text := range []string{
		"", "{", "new form", `{"V":3,"L":{"t":"p","w":8,"h":2,"I":"%0"}}`, `{"V":2,"L":{"t":"h","w":8,"h":2}}`,
		`{"V":2,"L":{"t":"h","w":8,"h":2,"c":[{"t":"p","w":8,"h":2,"I":"%0"},{"t":"p","w":4,"h":1,"I":"%1","z":0}]}}`,
		"0000,80x24,0,0[80x24,0,0,0,20x5,4,2,1]<20x5,4,2,1>",
	} {
		assert.Nil(t, parseLayout(text), text)
	}
}

func TestALayoutThatFailsCostsOnlyTheGeometry(t *testing.T) {
	for name, edit := range map[string]string{
		"unreadable": "s/#{window_layout}/some new form/",
		"empty":      "s/#{window_layout}//",
		"refused":    "s/^select-layout$/no-such-command/",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			wrapper := filepath.Join(t.TempDir(), "tmux")
			script := fmt.Sprintf("#!/bin/sh\nfor arg; do shift; set -- \"$@\" \"$(printf '%%s\\n' \"$arg\" | sed '%s')\"; done\nexec %s \"$@\"\n", edit, r.v.program)
			require.NoError(t, os.WriteFile(wrapper, []byte(script), 0o700))
			r.v.program = wrapper
			// A file that another test's fork still holds open for writing cannot be run yet.
			r.until("the wrapper runs", func() bool { _, err := r.v.run(t.Context(), command{"has-session"}); return err == nil })

			r.lay(row(1, leaf(0, 30), leaf(1, 70)))
			one := r.open(wire.Pane{Title: "one"})
			r.lay(row(1, leaf(0, 70), leaf(1, 30)))
			r.scene.Focus = one.ID
			r.sync()
			assert.Equal(t, "140x51+61+0", r.geometry(one.Local))
			assert.Equal(t, "one 1", r.show(one.Local, "#{pane_title} #{pane_active}"))
		})
	}
}
