package tmux

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/wire"
)

func specialTexts(ran string) []string {
	touch := "touch " + ran
	return []string{
		"#(" + touch + ")", "####(" + touch + ")", "#[#(" + touch + ")]", "#F(" + touch + ")", "#{pane_id}#S", "##[fg=red]x#",
		"x;", `x\;`, ";", "-t", "{", `" ; run-shell "` + touch, `' ; run-shell '` + touch, `\043(` + touch + ")",
		"$(" + touch + ")", "本✳ issue #12, C# tests",
	}
}

// requireInert checks that a value is the same however often tmux expands it, and inside the
// quotes that its command prompt puts around it.
func (r *rig) requireInert(local, variable, want string) {
	r.Helper()
	require.Equal(r, want, r.show(local, "#{"+variable+"}"))
	r.tmux("set-option", "-g", "@twice", "#{E:"+variable+"}")
	assert.Equal(r, want, r.show(local, "#{E:@twice}"))
	for _, quote := range []string{`'`, `"`} {
		r.tmux("if-shell", "-F", "1", "set-option -gF -- @quoted "+quote+want+quote)
		assert.Equal(r, want, r.show(local, "#{@quoted}"))
	}
}

func TestTitlesAndNamesStayText(t *testing.T) {
	r := newRig(t)
	ran := filepath.Join(t.TempDir(), "ran")
	p := r.open(wire.Pane{Window: 1})
	for _, text := range specialTexts(ran) {
		p.Title = text
		r.scene.Windows[1] = wire.Window{Name: text, BorderStatus: "top"}
		r.sync()
		r.requireInert(p.Local, "pane_title", fault.Label(text))
		r.requireInert(p.Local, "window_name", fault.Label(text))
	}
	assert.NoFileExists(t, ran)
}

func TestPrintedTitlesStayText(t *testing.T) {
	r := newRig(t)
	ran := filepath.Join(t.TempDir(), "ran")
	for _, text := range specialTexts(ran) {
		// The title comes back from the stack.
		printed := filter.New(filter.Options{}).Append(nil, []byte("\x1b]2;"+text+"\a\x1b[22;0t\x1b]0;other\a\x1b[23;0tdone"))
		local := r.tmux("new-window", "-d", "-P", "-F", "#{pane_id}", "sh", "-c", `printf %s "$0"; exec cat`, string(printed))
		r.until("the pane has printed", func() bool { return strings.Contains(r.tmux("capture-pane", "-p", "-t", local), "done") })
		r.requireInert(local, "pane_title", fault.Label(text))
	}
	assert.NoFileExists(t, ran)
}
