//go:build viewers

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/herdrtest"
)

func (d *tmuxUI) await(pattern string) {
	d.Helper()
	d.until("the terminal shows "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(d.screen()) })
}

func TestFailingViewerIsToldOnceAndThePaneStaysReachable(t *testing.T) {
	r := newRig(t)
	r.write(".config/tethermux/config.toml", fmt.Sprintf(`[viewer]
command = ["sh", "-c", 'echo >>tried; test -e mended || { echo no display >&2; exit 1; }; exec tmux -S %s/terminal new-window -d "$@"', "sh", "{bridge}"]
`, r.dir))
	d := newTerminal(r, r.launch("command")...)
	r.awaitLead()
	r.far("split-window", "-d", echo("one"))
	r.far("split-window", "-d", echo("two"))
	d.await("viewer: ")
	r.until("both were tried", func() bool { tried, _ := os.ReadFile(filepath.Join(r.dir, "tried")); return len(tried) == 2 })

	r.write("mended", "")
	r.until("attach shows the pane", func() bool { r.run(r.binary, "attach", "w", "%1"); return d.visit("one is up") })
	assert.LessOrEqual(t, strings.Count(d.screen(), "viewer: "), 1)
}

func TestAutoTakesZellijInsideTmux(t *testing.T) {
	r := newRig(t)
	d := zellijIn(r, newTmux, r.launch("auto"))
	r.awaitLead()
	r.far("split-window", "-d", echo("one"))
	d.await("one is up")
	assert.Len(t, d.panes(), 1)
}

func TestAutoTakesTmuxInsideZellij(t *testing.T) {
	r := newRig(t)
	inner := &tmuxUI{rig: r, socket: filepath.Join(r.dir, "inner")}
	t.Cleanup(func() { _, _ = r.try("tmux", "-S", inner.socket, "kill-server") })
	d := zellijIn(r, newTerminal, []string{"sh", r.write("inner.sh", "exec tmux -S inner -f /dev/null new-session "+strings.Join(r.launch("auto"), " "))})
	r.awaitLead()
	r.far("split-window", "-d", echo("one"))
	d.await("one is up")
	assert.Equal(t, 2, inner.count())
}

func TestWithoutTmuxAutoIsPlain(t *testing.T) {
	r := newRig(t)
	bin := t.TempDir()
	for _, dir := range []string{"/bin", "/usr/bin"} {
		programs, _ := os.ReadDir(dir)
		for _, program := range programs {
			_ = os.Symlink(filepath.Join(dir, program.Name()), filepath.Join(bin, program.Name()))
		}
	}
	require.NoError(t, os.RemoveAll(filepath.Join(bin, "tmux")))
	d := newTerminal(r, append([]string{"PATH=" + bin}, r.launch("auto")...)...)
	r.awaitLead()
	r.far("split-window", "-d", echo("one"))
	r.far("split-window", "-d", echo("two"))
	r.far("select-pane", "-t", "%2", "-T", "second mate")
	r.until("the list has titles and activity", func() bool {
		return regexp.MustCompile(`2 +%2 +(active|idle).*second mate`).MatchString((&plainUI{d}).titles())
	})
	for _, step := range [][2]string{{"p", "two"}, {"p", "one"}, {"0", "lead"}, {"2", "two"}, {"n", "lead"}} {
		d.keys("C-]", step[0])
		d.await(step[1] + " is up")
		assert.Equal(t, 1, strings.Count(d.screen(), " is up"))
	}
	d.keys("C-]", "d")
	r.awaitEnd()
	assert.Len(t, strings.Fields(r.far("list-panes", "-F", "#{pane_id}")), 3)
}

func TestZellijWithNoRoomUsesTabs(t *testing.T) {
	r := newRig(t)
	d := zellijIn(r, newTerminal, r.launch("auto"))
	r.awaitLead()
	d.tmux("resize-window", "-x", "18", "-y", "9")
	d.await(`^┌.{16}┐\n`)
	// Zellij stacks panes, a row for each, before it runs out of room.
	const panes = 10
	for range panes {
		r.far("split-window", "-d", "cat")
	}
	// Until then, asking Zellij would get in the viewer's way.
	r.until("the last bridge checks in", func() bool { return regexp.MustCompile(`attach +%10`).MatchString(r.run(r.binary, "audit", "w")) })
	r.until("each has a pane", func() bool { return strings.Count(d.action("dump-layout"), "ssh-pty-attach") == panes })
	r.until("there are several tabs", func() bool { return strings.Contains(d.action("query-tab-names"), "\n") })
}

func TestHerdrMirrorsAndNotifies(t *testing.T) {
	r := newRig(t)
	d := startHerdr(r).(*herdrUI)
	d.AnswerNotifications("shown")
	r.awaitLead()
	tab := func(pattern string) {
		t.Helper()
		r.until("the tab is "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(d.Tabs()[0]) })
	}
	told := func(title string) {
		t.Helper()
		r.until("herdr says "+title, func() bool {
			return slices.ContainsFunc(d.Calls("notification.show"), func(p herdrtest.Params) bool { return p.Title == title })
		})
	}
	r.far("split-window", "-d", "-h", "-l", "70%", `printf '\033]7501;state=idle\a'; read -r _; printf '\033]7501;state=blocked\a'; read -r _; sleep 1.5; exit 3`)
	tab(`right 0\.(29|3)`)
	r.far("resize-pane", "-t", "%0", "-x", "60%")
	tab(`right 0\.(59|6)`)
	r.far("select-pane", "-t", "%1", "-T", "✳ mate", ";", "select-pane", "-t", "%1")
	r.until("the pane is focused and in the sidebar", func() bool { p := d.Panes()[1]; return p.Focused && p.Status == "idle" })
	r.far("resize-pane", "-Z", "-t", "%1")
	tab(": Z ")
	r.far("send-keys", "-t", "%1", "Enter")
	told("✳ mate needs you")
	r.far("send-keys", "-t", "%1", "Enter")
	told("✳ mate failed")
}
