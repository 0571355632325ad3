package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
)

func (w *team) suspendProxy() (resume func()) {
	pid := w.proxyOf(w.lead)
	require.NoError(w.t, syscall.Kill(pid, syscall.SIGSTOP))
	resume = func() { _ = syscall.Kill(pid, syscall.SIGCONT) } // it may have ended by now
	w.t.Cleanup(resume)
	return resume
}

func TestAttachRestoresHistoryScreenAndModes(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.split(`seq -f 'line %g' 300; printf '\033[?1049h\033[?1000h\033[5;9H\033[31mfull screen\033[m'; read -r x; printf '\033[?1049l'; exec cat`)
	before := w.viewer("capture-pane", "-e", "-p", "-t", w.showing("full screen"))
	w.detach()
	assert.Contains(t, w.ok(w.cli("ls")), "w  detached on box")

	w.attach()
	local := w.showing("full screen")
	w.until("the screen is as it was", func() bool {
		return w.viewer("capture-pane", "-e", "-p", "-t", local) == before &&
			w.viewer("display-message", "-p", "-t", local, "#{alternate_on}#{mouse_standard_flag}") == "11"
	})
	w.viewer("send-keys", "-t", local, "Enter")
	w.showing("line 300")
	history := w.viewer("capture-pane", "-p", "-S", "-", "-t", local)
	assert.Equal(t, 1, strings.Count(history, "line 1\n"))
	assert.Equal(t, 1, strings.Count(history, "line 200\n"))
}

func TestReconnectShowsABannerAndRepeatsNoHistory(t *testing.T) {
	w := newRig(t).open("w", "wan")
	w.viewer("send-keys", "-t", w.lead, "seq -f 'line %g' 200", "Enter")
	w.showing("line 200")
	w.far.WAN.Down()
	w.showing("disconnected")
	w.viewer("send-keys", "-t", w.lead, "echo typed blind", "Enter")
	w.tmux("send-keys", "-t", "%0", "seq -f 'more %g' 100", "Enter")
	w.until("the lead went on", func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-t", "%0"), "more 100") })
	w.far.WAN.Heal()
	w.showing("more 100")

	all := w.viewer("capture-pane", "-p", "-S", "-", "-t", w.lead)
	assert.Equal(t, 200, strings.Count(all, "\nline "))
	assert.Equal(t, 100, strings.Count(all, "\nmore "))
	assert.NotContains(t, all, "disconnected")
	assert.NotContains(t, all, "typed blind")
}

// The last of them is painted before tmux has told it how short it is.
func TestPanesOpenedOnAFrozenLinkShow(t *testing.T) {
	w := newRig(t).open("w", "wan")
	w.far.WAN.Freeze()
	for _, n := range []string{"1", "2", "3"} {
		w.split("echo opened " + n + "; exec cat")
	}
	w.far.WAN.Cut()
	w.far.WAN.Heal()
	for _, n := range []string{"1", "2", "3"} {
		w.showing("opened " + n)
	}
	assert.Len(t, w.records(decisions("surface.split")), 3)
}

func TestPolicyCanRefuseCallsWhileDetached(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\nwhen_detached = 'deny'")
	w := r.open("w", "box")
	w.detach()
	refused := w.try("split-window", "-d", "cat")
	assert.Equal(t, 1, refused.status)
	assert.Contains(t, refused.stderr, "when_detached")
}

func TestPaneThatFailsTheRecheckIsQuarantined(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\nmax_panes = 1")
	w := r.open("w", "box")
	w.detach()

	// Another machine leaves the host with a policy that this one never gave.
	w.viewer("set-environment", "-g", "HOME", w.home+"/other")
	w.lead = w.start(w.ssh("w", "box")...)
	w.showing("lead is far")
	w.detach()
	w.viewer("set-environment", "-g", "HOME", w.home)

	pane := w.split("echo unseen; exec cat")
	w.attach()
	w.showing("quarantined")
	assert.Regexp(t, pane+` +quarantined`, w.ok(w.cli("ls")))
	assert.Contains(t, w.cli("attach", "w", pane).stderr, "quarantined")
	assert.Len(t, w.viewerPanes(), 1)
	assert.NotEmpty(t, w.records(decisions("surface.split"))[0].Flag)
	w.ok(w.cli("kill", "w", pane))
	w.until("it is gone", func() bool { return !strings.Contains(w.cli("ls").stdout, "quarantined") })
}

func TestTeamThatEndsAloneLeavesItsRecord(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.detach()
	w.split("exit 5")
	w.tmux("send-keys", "-t", "%0", "exit 6", "Enter")
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	w.attach()
	assert.Contains(t, w.exits(w.lead, 6), "ended while detached")
	statuses := map[string]int{}
	for _, record := range w.records(events(audit.Exited)) {
		statuses[record.SurfaceID] = *record.Status
	}
	assert.Equal(t, map[string]int{"%0": 6, "%1": 5}, statuses)
}

func TestKilledDaemonIsReported(t *testing.T) {
	w := newRig(t).open("w", "box")
	killWithKeeper(t, w.daemon, syscall.SIGKILL)
	assert.Contains(t, w.exits(w.lead, 1), "its daemon died")
	assert.Contains(t, w.ok(w.cli("ls")), "w  crashed")
}

func TestClosedViewerOnlyDetaches(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("echo mate; exec cat")
	w.viewer("kill-pane", "-t", w.showing("mate"))
	w.until("the proxy has noticed", func() bool { return len(w.records(events(audit.Detach))) == 1 })
	assert.Equal(t, "0", w.show(pane, "pane_dead"))
	w.ok(w.cli("attach", "w", pane))
	w.showing("mate")

	require.NoError(t, syscall.Kill(w.proxyOf(w.lead), syscall.SIGKILL))
	w.panesAre(1)
	assert.Equal(t, "0", w.show(pane, "pane_dead"))
}

func TestNewerProxyTakesOver(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.split("echo mate; exec cat")
	w.showing("mate")
	old := w.lead
	w.attach()
	assert.Contains(t, w.exits(old, 0), "attached elsewhere")
	w.viewer("kill-pane", "-t", old)
	w.panesAre(2)
	w.showing("mate")
	w.ok(w.cli("audit", "w", "--verify"))
	assert.Contains(t, w.ok(w.cli("ls", "-F", w.far.Config, "box")), "w  attached on box")
}

func TestStalledViewerBlocksNothing(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("echo waiting; read -r x; seq 400000; echo > finished; echo the end; exec cat")
	w.showing("waiting")
	viewer := number(t, w.viewer("display-message", "-p", "#{pid}"))
	require.NoError(t, syscall.Kill(viewer, syscall.SIGSTOP))
	resume := func() { _ = syscall.Kill(viewer, syscall.SIGCONT) }
	defer resume()
	w.tmux("send-keys", "-t", pane, "Enter")
	w.split("cat")
	w.until("the program finishes", func() bool { return w.farFile("finished") != "" })
	resume()
	w.showing("the end")
}

func TestParkedKillReachesOnlyItsDaemon(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "wan")
	pane := w.split("cat")
	w.panesAre(2)
	w.detach()
	w.far.WAN.Down()
	assert.Equal(t, 255, w.cli("kill", "w", pane).status)
	w.ok(w.cli("kill", "w", pane, "--when-reachable"))
	w.far.WAN.Heal()
	w.attach()
	w.showing("lead is far")
	assert.Equal(t, "%0", w.tmux("list-panes", "-F", "#{pane_id}"))

	w.detach()
	w.far.WAN.Down()
	w.ok(w.cli("kill", "w", "--when-reachable"))
	w.tmux("kill-server")
	w.until("the daemon ends", func() bool { return !alive(w.daemon) })
	elsewhere := *r
	elsewhere.env = append([]string{"HOME=" + w.home + "/other", "TETHERMUX_TMPDIR=" + w.home}, w.env[3:]...)
	r.ok(elsewhere.cli(r.ssh("w", "box", "--detach", "--", "sh", "-c", "echo successor; exec cat")...))
	w.far.WAN.Heal()
	w.attach()
	w.showing("successor")
	assert.NotContains(t, w.ok(w.cli("ls")), "kill waiting")
	w.ok(w.cli("kill", "w"))
}

func TestKillOnASilentLinkHasAnUnknownOutcome(t *testing.T) {
	w := newRig(t).open("w", "wan", "-o", "ConnectTimeout=2")
	w.far.WAN.Freeze()
	done := w.cli("kill", "w")
	assert.Equal(t, 255, done.status)
	assert.Contains(t, done.stderr, "outcome unknown")
	// The banner gives this reason only until the next dial fails, but the log keeps it.
	w.showing("disconnected")
	w.until("the reason is on record", func() bool { return strings.Contains(w.cli("audit", "w", "--json").stdout, "went silent") })
}

func TestReconnectAsksOnTheLeadsTerminal(t *testing.T) {
	w := newRig(t).open("w", "wan")
	w.ok(w.run(w.env, "", testrig.Tool(t, "ssh-keygen"), "-p", "-N", "sesame", "-f", w.far.Key))
	w.far.WAN.Cut()
	assert.Equal(t, w.lead, w.showing("passphrase"))
	w.viewer("send-keys", "-t", w.lead, "sesame", "Enter")
	w.until("the lead is back", func() bool { return !strings.Contains(w.screen(w.lead), "passphrase") })
	assert.NotContains(t, w.tmux("capture-pane", "-p", "-t", "%0"), "sesame")
	w.detach()
}

func TestRefusedLoginStopsTheRetries(t *testing.T) {
	w := newRig(t).open("w", "wan")
	require.NoError(t, os.Truncate(w.far.AuthorizedKeys, 0))
	w.far.WAN.Cut()
	assert.Contains(t, w.exits(w.lead, 255), "returns to it")
	assert.True(t, alive(w.daemon))
}
