package manual

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// completions has what is typed before Tab, and what the line then is.
var completions = map[string]string{
	"att":                      "attach",
	"ma":                       "ma",
	"ssh dev":                  "ssh devbox",
	"claude -p 22 sec":         "claude -p 22 second",
	"ssh wild":                 "ssh wild",
	"ssh --deta":               "ssh --detach",
	"ssh --detach dev":         "ssh --detach devbox",
	"ssh --viewer zel":         "ssh --viewer zellij",
	"ls --transport op":        "ls --transport openssh",
	"ssh --name dev":           "ssh --name dev",
	"ssh -i some":              "ssh -i some-key",
	"local --config some":      "local --config some-key",
	"local some":               "local some",
	"attach we":                "attach webapp",
	"kill --when-reachable we": "kill --when-reachable webapp",
	"kill --deta":              "kill --deta",
	"audit --ver":              "audit --verify",
	"send webapp le":           "send webapp lead",
	"read webapp te":           "read webapp tester",
	"read webapp ev":           "read webapp ev",
	"audit webapp --pane te":   "audit webapp --pane tester",
	"ssh-":                     "ssh-",
	"completion f":             "completion fish",
}

func completingUser(t *testing.T) user {
	u := newUser(t)
	u.write(".ssh/config", "Host devbox second\n  HostName far.invalid\nhost wild*\n")
	u.write(".local/state/tethermux/webapp/workspace.json", `{"v":1,"daemon":"d","panes":[{"id":"%0","title":"weary"},{"id":"%1","name":"tester"},{"id":"%2","name":"evil$(id)"}]}`)
	u.write("some-key", "")
	return u
}

// pressTab types each line into a real shell, and has it show what Tab made of it.
func (u user) pressTab(lines map[string]string, shell string, args ...string) {
	cmd := u.command(shell, args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 50})
	require.NoError(u.t, err)
	stop := func() { _ = cmd.Process.Kill() }
	defer time.AfterFunc(2*time.Minute, stop).Stop()
	defer func() {
		stop()
		terminal.Close()
		_ = cmd.Wait() // it was killed
	}()
	screen := bufio.NewReader(terminal)
	readTo := func(mark byte) string {
		text, err := screen.ReadString(mark)
		require.NoError(u.t, err, text)
		return strings.TrimSuffix(text, string(mark))
	}
	for typed, want := range lines {
		for !strings.HasSuffix(readTo('>'), "ready") {
			continue
		}
		_, err := terminal.WriteString("tethermux " + typed + "\t\x01show \r")
		require.NoError(u.t, err)
		assert.NotRegexp(u.t, "(?i)error|not found", readTo('\x02'))
		assert.Equal(u.t, "tethermux "+want, readTo('\x03'))
	}
}

const shellSetup = `PS1='ready>'; show() { printf '\002%s\003\n' "$*"; }` + "\n"

func TestCompletionInBash(t *testing.T) {
	u := completingUser(t)
	u.write("rc", shellSetup+`eval "$(tethermux completion bash)"`)
	u.pressTab(completions, testrig.Tool(t, "bash"), "--noprofile", "--rcfile", "rc", "-i")
}

func TestCompletionInZsh(t *testing.T) {
	u := completingUser(t)
	u.write("functions/_tethermux", u.run(u.binary, "completion", "zsh"))
	u.write(".zshrc", shellSetup+"bindkey -e; fpath=(~/functions $fpath); autoload -U compinit; compinit -u -D")
	u.pressTab(completions, testrig.Tool(t, "zsh"), "-d", "-i")
}

func TestCompletionInFish(t *testing.T) {
	fish := testrig.Tool(t, "fish")
	u := completingUser(t)
	u.write("tethermux.fish", u.run(u.binary, "completion", "fish"))
	for typed, want := range completions {
		// Fish also offers what only resembles the word, after what starts with it.
		at := strings.LastIndex(typed, " ") + 1
		got := typed
		for line := range strings.Lines(u.run(fish, "--no-config", "-c", "source tethermux.fish; complete -C $argv[1]", "tethermux "+typed)) {
			if word := strings.Fields(line)[0]; strings.HasPrefix(word, typed[at:]) {
				require.Equal(t, typed, got, "there is a second candidate, %s", word)
				got = typed[:at] + word
			}
		}
		assert.Equal(t, want, got)
	}
}
