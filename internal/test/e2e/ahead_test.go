package e2e

import (
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/work"
)

// forceCommand has sshd run a script in place of each command, which is in $SSH_ORIGINAL_COMMAND.
func (r *rig) forceCommand(script string) {
	r.t.Helper()
	key, err := os.ReadFile(r.far.Key + ".pub")
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(r.far.Home+"/forced", []byte(script), 0o600))
	require.NoError(r.t, os.WriteFile(r.far.AuthorizedKeys, append([]byte(`command="exec sh ~/forced" `), key...), 0o600))
}

func TestACommandThatTravelsWithItsLoginIsSealedAndNeverSentAgain(t *testing.T) {
	w := newRig(t).open("w", "wan")
	pane := w.split("exec cat > typed")
	w.detach()
	w.forceCommand(`printf %s "$SSH_ORIGINAL_COMMAND" > ~/command; until [ -e ~/go ]; do sleep 0.05; done; eval "$SSH_ORIGINAL_COMMAND"`)
	logins := w.far.WAN.Accepted()
	sent := make(chan result)
	go func() { sent <- w.cli("send", "w", pane, "open sesame") }()

	w.until("the command has come", func() bool { return w.farFile("command") != "" })
	w.far.WAN.Freeze()
	require.NoError(t, os.WriteFile(w.far.Home+"/go", nil, 0o600))
	w.until("the text is typed, although nothing more has come", func() bool { return w.farFile("typed") != "" })
	w.far.WAN.Cut()
	w.far.WAN.Heal()

	done := <-sent
	assert.NotZero(t, done.status)
	assert.Contains(t, done.stderr, "before you send it again")
	assert.Equal(t, logins+1, w.far.WAN.Accepted())
	assert.Equal(t, "open sesame\n", w.farFile("typed"))
	ahead, err := base64.RawURLEncoding.DecodeString(regexp.MustCompile(`tm_ahead=(\S+)`).FindStringSubmatch(w.farFile("command"))[1])
	require.NoError(t, err)
	assert.NotContains(t, w.farFile("command")+string(ahead), "sesame")
}

func TestAnExecThatTravelsWithItsLoginIsOnRecordFirst(t *testing.T) {
	w := newRig(t).open("w", "wan")
	w.detach()
	execs := func() int { // `audit` would log in too.
		log, err := os.ReadFile(w.home + "/.local/state/tethermux/w/" + audit.FileName)
		require.NoError(t, err)
		return strings.Count(string(log), string(work.MethodExec))
	}
	w.forceCommand(`echo came > ~/command; until [ -e ~/go ]; do sleep 0.05; done; eval "$SSH_ORIGINAL_COMMAND"`)
	ran := make(chan result)
	go func() { ran <- w.cli("exec", "w", "--", "sh", "-c", "echo once >> ~/ran") }()

	w.until("the command has come", func() bool { return w.farFile("command") != "" })
	assert.Equal(t, 1, execs())
	w.far.WAN.Freeze()
	require.NoError(t, os.WriteFile(w.far.Home+"/go", nil, 0o600))
	w.until("it has run, although nothing more has come", func() bool { return w.farFile("ran") != "" })
	w.far.WAN.Down()

	done := <-ran
	assert.NotZero(t, done.status)
	assert.Contains(t, done.stderr, "outcome unknown")
	assert.Equal(t, "once\n", w.farFile("ran"))
	assert.NotZero(t, w.cli("exec", "w", "--", "true").status)
	assert.Equal(t, 1, execs(), "one that reaches no host is not on record")
}

func TestACommandRunsOnceWhereItCannotTravelWithItsLogin(t *testing.T) {
	w := newRig(t).open("w", "box")
	pane := w.split("exec cat > typed")
	w.detach()
	var want string
	send := func(text string) {
		t.Helper()
		w.ok(w.cli("send", "w", pane, text))
		want += text + "\n"
		w.until("the text is typed", func() bool { return strings.HasSuffix(w.farFile("typed"), text+"\n") })
	}
	send("as usual")
	send(strings.Repeat("too long ", 300))
	w.forceCommand("exec sh")
	send("to a shell that takes the command's place")
	w.forceCommand(`eval "$SSH_ORIGINAL_COMMAND"`)
	require.NoError(t, os.Remove(w.bin+"/.verified"))
	send("after an upload")
	w.crash()
	send("to a daemon with another key")
	assert.Equal(t, want, w.farFile("typed"))
}
