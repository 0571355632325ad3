package e2e

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
)

func (w *team) onRecord(what string, n int) []audit.Record {
	w.t.Helper()
	w.until(what+" is on record", func() bool { return len(w.records(events(what))) >= n })
	found := w.records(events(what))
	require.Len(w.t, found, n)
	return found
}

// loseJournal empties the journal once it has what was done so far. One that is only deleted is still open in the daemon.
func (w *team) loseJournal() {
	w.t.Helper()
	w.tmux("run-shell", "true")
	found := w.ok(w.run(w.env, "", "find", w.far.Home, "-name", "*.journal", "-print"))
	require.NoError(w.t, os.Truncate(found, 0))
}

func TestASavedConfigTakesEffectOnBothSides(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("cat")
	w.configure("[policy]\ndeny_methods = ['surface.send_text', 'pane.rename']\nmax_panes = 1\nclipboard = 'off'")
	w.until("the daemon refuses a title", func() bool { return w.try("select-pane", "-t", pane, "-T", "x").status == 1 })
	assert.Equal(t, 1, w.try("send-keys", "-t", pane, "x").status)
	assert.Empty(t, w.records(func(r audit.Record) bool { return r.Flag != "" }))

	w.viewer("send-keys", "-t", w.lead, `printf '\033]52;c;aGk=\a'`, "Enter")
	w.until("the copy is on record", func() bool { return len(w.records(decisions("desk.clipboard"))) == 1 })
	copied := w.records(decisions("desk.clipboard"))[0]
	assert.Equal(t, []string{audit.Deny, "%0", "box"}, []string{copied.Decision, copied.Caller, copied.Host})
	assert.NotEmpty(t, copied.Account)

	w.configure("[policy]\nmax_pane = 3")
	changes := w.onRecord(audit.NewPolicy, 2)
	assert.Equal(t, 1, changes[0].Rules.MaxPanes)
	assert.Contains(t, changes[1].Detail, "unknown key policy.max_pane")
	assert.Equal(t, 1, w.try("send-keys", "-t", pane, "x").status)

	w.detach()
	w.configure("policy.max_panes = 1")
	w.attach()
	w.panesAre(2)
	w.onRecord(audit.Adopt, 2)
	assert.Empty(t, w.records(events(audit.Quarantine)))

	w.detach()
	w.configure("broken")
	assert.Contains(t, w.cli("kill", "w").stderr, "without the configuration")
	w.onRecord(audit.Ended, 1)
	assert.Empty(t, w.records(events(audit.Gone)))
}

func TestAuditCollectsADetachedTeamOnce(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.detach()
	w.split(`printf '\033]7501;state=blocked:kind=permission:msg=VE9LRU49Y2FuYXJ5IGRlcGxveQ==\033\\'; exec cat`)
	assert.Equal(t, "(permission) TOKEN=[redacted] deploy", w.onRecord(audit.Prompt, 1)[0].Detail)
	assert.Empty(t, w.cli("audit", "w").stderr)

	w.configure("policy.when_detached = 'deny'")
	w.attach()
	w.panesAre(2)
	assert.Len(t, w.records(decisions("surface.split")), 1)
	assert.Empty(t, w.ok(w.cli("audit", "w", "--denied")))
	w.ok(w.cli("audit", "w", "--verify"))
}

func TestALostJournalLeavesAGapAndItsPane(t *testing.T) {
	for _, auditFirst := range []bool{false, true} {
		w := newRig(t).open("w", "box")
		w.detach()
		pane := w.split("cat")
		w.loseJournal()
		if auditFirst {
			assert.Contains(t, w.cli("audit", "w").stderr, "may be behind")
		}
		w.attach()
		w.panesAre(2)
		w.onRecord(audit.Gap, 1)
		verified := w.cli("audit", "w", "--verify")
		assert.Equal(t, 3, verified.status)
		assert.Contains(t, verified.stdout, "1 flagged gap")
		nothing := w.cli("audit", "w", "--grep", "no such text")
		assert.Equal(t, 3, nothing.status)
		assert.Contains(t, nothing.stderr, "has a gap from")
		assert.Contains(t, w.ok(w.cli("audit", "w", "--denied")), "lost with the host's journal")
		assert.Contains(t, w.ok(w.cli("ls", "--json")), `"`+pane+`"`)
		w.ok(w.cli("kill", "w", pane))
		w.panesAre(1)
	}
}

func TestALongJournalIsCheckedByThePolicyOfItsTime(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.detach()
	for range 20 {
		w.tmux("run-shell", "true "+strings.Repeat("x", 10_000))
	}
	w.split("cat")
	w.configure("policy.when_detached = 'deny'")
	w.attach()
	w.panesAre(2)
	w.onRecord(audit.Started, 2) // the lead, and the last entry
	assert.Empty(t, w.ok(w.cli("audit", "w", "--denied")))
}

func TestAVanishedWorkspaceIsOnRecord(t *testing.T) {
	w := newRig(t).open("w", "box")
	w.detach()
	killWithKeeper(t, w.daemon, syscall.SIGKILL)
	w.onRecord(audit.Gone, 1)
	w.attach()
	w.exits(w.lead, 1)
	w.onRecord(audit.Gone, 1)
}

func TestTheUsersPatternsCoverAllThatIsStored(t *testing.T) {
	r := newRig(t)
	r.configure("audit.patterns = ['corp-[0-9]+']")
	w := r.open("w", "box", "--debug")
	pane := w.split(`printf '\033]2;corp-%s\a' 123; exec cat`)
	w.until("the title is known", func() bool { return strings.Contains(w.cli("ls").stdout, "corp-123") })
	w.tmux("select-pane", "-t", pane, "-T", "corp-456")
	w.detach()
	r.cli("via", "false pod corp-789", "--detach", "--debug")
	assert.FileExists(t, r.home+"/.local/state/tethermux/pod/debug.log")
	assert.Empty(t, r.run(r.env, "", "grep", "-rE", "corp-[0-9]", r.home+"/.local/state").stdout)
}

func TestWhatIsTypedInSecretIsStoredOnNeitherSide(t *testing.T) {
	w := newRig(t).open("w", "box")
	prompt := w.split(`stty -echo; echo ready; exec cat > typed`)
	shell := w.split("cat")
	w.showing("ready")
	w.detach()
	w.ok(w.cli("send", "w", shell, "canary of mine"))
	w.tmux("send-keys", "-t", prompt, "canary1", "Enter")
	w.configure("audit.my_text = true")
	w.ok(w.cli("send", "w", prompt, "canary2"))
	w.ok(w.cli("tmux", "w", "--", "send-keys", "-t", prompt, "canary3", "Enter"))
	w.ok(w.cli("send", "w", shell, "in plain sight"))

	w.until("the pane has the text", func() bool { return w.farFile("typed") == "canary1\ncanary2\ncanary3\n" })
	assert.Contains(t, w.ok(w.cli("audit", "w")), "in plain sight")
	assert.Empty(t, w.run(w.env, "", "grep", "-r", "canary", w.home+"/.local/state", w.far.Home+"/.local/state").stdout)
}

func TestTheShellAndDirectoryThatRanAreOnRecord(t *testing.T) {
	w := newRig(t).open("w", "box")
	shell := filepath.Join(w.far.Home, "odd-shell")
	require.NoError(t, os.WriteFile(shell, []byte("#!/bin/sh\necho odd one; exec cat\n"), 0o700))
	w.tmux("set-option", "-g", "default-shell", shell, ";", "split-window", "-d")
	w.showing("odd one")
	w.tmux("run-shell", "pwd > "+w.far.Home+"/ran")
	want := "/ran' [in " + strings.TrimSpace(w.farFile("ran")) + "]"
	w.until("the directory is on record", func() bool { return strings.Contains(w.ok(w.cli("audit", "w")), want) })
	assert.Contains(t, w.ok(w.cli("audit", "w")), "$ split-window -d [shell "+shell+"]")
}

func TestASavedPatternReachesTheDebugLog(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box", "--debug")
	r.configure("audit.patterns = ['detach key']")
	w.until("it is in force", func() bool { return len(w.records(events(audit.NewPolicy))) == 1 })
	w.detach()
	log, err := os.ReadFile(r.home + "/.local/state/tethermux/w/debug.log")
	require.NoError(t, err)
	assert.Contains(t, string(log), `"reason":"the [redacted]"`)
}

func TestVerifyGoesOnPastABadLog(t *testing.T) {
	r := newRig(t)
	good, err := os.ReadFile("testdata/v1/audit.jsonl")
	require.NoError(t, err)
	for name, text := range map[string]string{"a": "x\n" + string(good), "b": string(good)} {
		dir := r.home + "/.local/state/tethermux/" + name
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, os.WriteFile(dir+"/"+audit.FileName, []byte(text), 0o600))
	}
	done := r.cli("audit", "--verify")
	assert.Equal(t, 1, done.status)
	assert.Contains(t, done.stderr, "a/audit.jsonl line 1")
	assert.Contains(t, done.stdout, "/b: records 1 to")
	assert.Equal(t, 2, r.cli("audit", "b", "--verify", "--against", "").status)
}

// The recipe is run as audit.md has it, but for the collector's address.
func TestTheSyslogRecipe(t *testing.T) {
	if version, _ := exec.Command(testrig.Tool(t, "logger"), "--version").Output(); !strings.Contains(string(version), "util-linux") {
		t.Skip("the recipe is for util-linux's logger")
	}
	docs, err := os.ReadFile("../../../docs/audit.md")
	require.NoError(t, err)
	recipe := regexp.MustCompile(`(?m)^tethermux .*\| logger .*$`).FindString(string(docs))
	const address = "--server logs.example.com --port 514"
	require.Contains(t, recipe, address)
	collector, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer collector.Close()
	_, port, _ := net.SplitHostPort(collector.Addr().String())

	r := newRig(t)
	r.open("first", "box")
	pipeline := exec.Command("sh", "-c", strings.Replace(recipe, address, "--server 127.0.0.1 --port "+port, 1))
	pipeline.Env = append(r.env, "PATH="+filepath.Dir(r.tethermux)+":"+os.Getenv("PATH"))
	pipeline.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, pipeline.Start())
	defer func() {
		_ = syscall.Kill(-pipeline.Process.Pid, syscall.SIGKILL)
		_ = pipeline.Wait() // it was killed
	}()
	require.NoError(t, collector.SetDeadline(time.Now().Add(testrig.Timeout)))
	conn, err := collector.Accept()
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*testrig.Timeout)))
	messages := bufio.NewReader(conn)
	next := func() (record audit.Record) {
		message, err := messages.ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, message, " tethermux ")
		require.NoError(t, json.Unmarshal([]byte(message[strings.IndexByte(message, '{'):]), &record))
		return record
	}
	assert.Equal(t, "first", next().Workspace)

	long := "true " + strings.Repeat("x", 20_000)
	r.open("later", "box").split(long)
	record := next()
	for record.Event != audit.Decision {
		record = next()
	}
	assert.Equal(t, "later", record.Workspace)
	assert.Contains(t, record.Argv, long)
}
