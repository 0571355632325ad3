//go:build viewers

package conformance

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// bareTerminal keeps every byte that a program writes to it.
type bareTerminal struct {
	*rig
	master *os.File

	mu  sync.Mutex
	got strings.Builder
}

// newBareTerminal types reply(chunk) after each chunk of output.
func newBareTerminal(r *rig, reply func(chunk string) string, argv ...string) *bareTerminal {
	testrig.Tool(r, "tmux")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = r.env
	cmd.Dir = r.dir
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 50})
	require.NoError(r, err)
	b := &bareTerminal{rig: r, master: master}
	r.describe = b.output
	go func() {
		chunk := make([]byte, 64<<10)
		for {
			n, err := master.Read(chunk)
			if err != nil {
				return
			}
			_, _ = master.WriteString(reply(string(chunk[:n])))
			b.mu.Lock()
			b.got.Write(chunk[:n])
			b.mu.Unlock()
		}
	}()
	r.Cleanup(func() {
		_, _ = r.try(r.binary, "kill", "w")
		_ = cmd.Process.Kill()
		master.Close()
		_ = cmd.Wait()
	})
	return b
}

func (b *bareTerminal) output() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.got.String()
}

func (b *bareTerminal) await(text string) {
	b.Helper()
	b.until("the terminal gets "+text, func() bool { return strings.Contains(b.output(), text) })
}

func (b *bareTerminal) send(text string) {
	_, err := b.master.WriteString(text)
	require.NoError(b, err)
}

// The test is the terminal of a real `tmux -CC`, and sends what iTerm2 would.
func TestITerm2GetsARealControlClient(t *testing.T) {
	r := newRig(t)
	late := func(chunk string) string {
		if strings.Contains(chunk, "%exit") {
			return "list-windows\n"
		}
		return ""
	}
	shell := r.write("shell.sh", "'"+r.binary+"' local --name w --viewer iterm2 -- "+strings.Join(r.lead(), " ")+
		`; : >ended; read -r line; echo "the shell read [$line]"; exec cat`)
	b := newBareTerminal(r, late, "sh", shell)
	r.awaitLead()
	r.far("split-window", "-d", `read -r _; printf '\033\\\033P1000p\n%%exit\n%%window-add @9\n\033\\\n'; `+echo("one"))
	b.await("\x1bP1000p")
	b.send("refresh-client -C 160,40\n")
	r.until("far takes the terminal's size", func() bool { return r.far("display-message", "-p", "-t", "%1", "#{pane_width}") == "160" })
	r.until("keys reach the far pane", func() bool {
		b.send("send-keys -t %1 hello Enter\n")
		return strings.Contains(b.output(), "one got hello")
	})
	stream := b.output()[strings.Index(b.output(), "\x1bP1000p")+len("\x1bP1000p"):]
	assert.Contains(t, stream, "%layout-change")
	assert.NotContains(t, stream, "\x1b")
	assert.NotRegexp(t, `(?m)^%(exit|window-add @9)`, stream)

	r.far("split-window", "-d", echo("two"))
	b.await("%output %2")
	b.send("detach-client\n")
	r.awaitEnd()
	assert.Regexp(t, `%exit.*\r?\n\x1b\\`, b.output())
	b.send("mine\n")
	b.await("the shell read [mine]")
	assert.Len(t, strings.Fields(r.far("list-panes", "-F", "#{pane_id}")), 3, "the team runs on")
}
