package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/agentstate"
)

func byUser(r audit.Record) bool { return r.Caller == audit.User && r.Event == audit.Decision }

func flagged(r audit.Record) bool { return r.Flag != "" }

func TestTheUsersCommandsAreOutsideThePolicyAndOnRecord(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\nwhen_detached = 'deny'\nmax_panes = 1\ndeny_methods = ['surface.send_text']")
	w := r.open("w", "box")
	drive := func(pane string) {
		assert.Equal(t, pane, w.ok(w.cli("tmux", "w", "--", "split-window", "-d", "-P", "-F", "#D", "PS1= exec sh")))
		w.ok(w.cli("tmux", "w", "--", "select-pane", "-t", pane, "-T", "mate"+pane[1:]))
		w.ok(w.cli("send", "w", "mate"+pane[1:], "printf '\\033[31m%s\\033[m\\n' $((6 * 7))"+pane[1:]))
		assert.Equal(t, "unknown", w.ok(w.cli("wait", "w", pane, "--match", "^42"+pane[1:]+"$")))
		assert.Equal(t, "42"+pane[1:], w.ok(w.cli("read", "w", pane, "--lines", "1")))
		assert.Contains(t, w.ok(w.cli("read", "w", pane, "--ansi")), "\x1b[31m42")
		assert.Equal(t, 1, w.try("send-keys", "-t", pane, "x").status, "the policy still holds for the team")
	}
	drive("%1")
	w.showing("421")
	w.detach()
	drive("%2")
	assert.Empty(t, w.records(flagged), "as `audit` collects them from the journal")
	w.attach()
	w.showing("422")

	var methods []string
	for _, record := range w.records(byUser) {
		methods = append(methods, string(record.Method)+" "+record.SurfaceID)
	}
	assert.Equal(t, []string{"surface.split %1", "pane.rename %1", "surface.send_text %1", "surface.split %2", "pane.rename %2", "surface.send_text %2"}, methods)
	w.until("the host confirms them", func() bool { return len(w.records(events(audit.Confirmed))) == 6 })
	assert.Empty(t, w.records(flagged))
	w.ok(w.cli("audit", "w", "--verify"))

	w.ok(w.cli("kill", "w", "mate1"))
	assert.Equal(t, "%0\n%2", w.tmux("list-panes", "-F", "#D"))
	assert.Contains(t, w.ok(w.cli("read", "w", "mate1")), "421", "its last screen")
}

func TestSendPastesAndSparesADialog(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box", "--detach")
	const program = `stty raw -echo; printf '\033[?2004h\033]7501;state=done\a'; head -c 25 > got
		printf '\033]7501;state=working\a\033]7501;state=blocked:msg=U3VyZT8\a'; head -c 1 >> got; exit 4`
	pane := w.split(program)
	assert.Equal(t, "done", w.ok(w.cli("wait", "w", pane)))
	sent := w.run(w.env, "\ufeffa\r\nb\x1b[201~c\r\n", w.tethermux, "send", "w", pane, "-", "--wait")
	assert.Equal(t, "blocked", w.ok(sent), "the state from before the text meets no wait")

	refused := w.cli("send", "w", pane, "yes")
	assert.Equal(t, 1, refused.status)
	assert.Contains(t, refused.stderr, "blocked (Sure?)")
	assert.Equal(t, 124, w.cli("wait", "w", pane, "--until", "idle,done", "--timeout", "1s").status)
	ended := w.cli("send", "w", pane, "", "--force", "--wait")
	assert.Equal(t, 1, ended.status)
	assert.Contains(t, ended.stderr, "has ended")
	assert.Equal(t, "\x1b[200~a\nb␛[201~c\x1b[201~\r\r", w.farFile("got"))
	assert.Len(t, w.records(byUser), 2, "the refused text is not on record")
}

func TestTmuxFromNearHasItsOutputAndStatus(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box", "--detach")
	const hostile = "a\x1b]52;c;YQ==\a\x1b[2Jb"
	w.ok(w.run(w.env, hostile, w.tethermux, "tmux", "w", "--", "load-buffer", "-"))
	assert.Equal(t, hostile, w.ok(w.cli("tmux", "w", "--", "show-buffer")), "a pipe gets every byte")
	assert.Contains(t, r.exits(r.start("tmux", "w", "--", "save-buffer", "-"), 0), "abEXIT")
	assert.Equal(t, result{stderr: "can't find pane: %9\n", status: 1}, w.cli("tmux", "w", "--", "kill-pane", "-t", "%9"))

	w.tmux("set", "-s", "command-alias[90]", "list-panes=split-window")
	assert.Equal(t, "%0", w.ok(w.cli("tmux", "w", "--", "list-panes", "-F", "#D")), "the team cannot redefine the user's command")
	recorded := w.records(byUser)
	require.NotEmpty(t, recorded)
	for _, record := range recorded {
		assert.Equal(t, audit.MethodTmux, record.Method, "no pane was opened or closed")
	}
}

func TestAWaitOutlastsTheLink(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "wan")
	mate := w.reporter("mate")
	w.detach()
	before := r.far.WAN.Accepted()
	waiting := r.start("wait", "w", "mate")
	r.until("it waits", func() bool { return r.far.WAN.Accepted() > before })
	mate.becomes(agentstate.Working, "")
	r.far.WAN.Cut()
	mate.report(agentstate.Error, "")
	assert.Contains(t, r.exits(waiting, 0), "error")
}

func TestShellOpensBesideTheTeam(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\ndeny_methods = ['surface.split', 'surface.create']")
	w := r.open("w", "box")
	w.tmux("set", "-g", "default-command", "echo not a shell")
	w.viewer("send-keys", "-t", w.lead, "C-]", "c")
	w.panesAre(2)
	w.ok(w.cli("send", "w", "%1", "echo shell on $SIDE"))
	w.showing("shell on far")
	w.ok(w.cli("shell", "w"))
	w.panesAre(3)
	w.detach()
	r.start("shell", "w")
	w.panesAre(4)
	require.Len(t, strings.Fields(w.tmux("list-panes", "-a", "-F", "#D")), 4)
}
