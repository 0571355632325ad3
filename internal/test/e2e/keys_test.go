package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeysAreToldAndLeadFromPaneToPane(t *testing.T) {
	w := newRig(t).open("w", "box")
	lead := w.showing("Ctrl-] d detaches")
	w.until("the hint goes", func() bool { return !strings.Contains(w.screen(lead), "detaches") })
	w.viewer("send-keys", "-t", lead, "C-]", "?")
	w.showing("c open a shell")
	w.viewer("send-keys", "-t", lead, "Escape")
	w.until("the list goes", func() bool { return !strings.Contains(w.screen(lead), "c open a shell") })
	w.viewer("send-keys", "-t", lead, "echo clean$((6*7))", "Enter")
	w.showing("clean42") // An Escape that had reached the shell would have spoiled the command.

	w.split("echo second; exec cat")
	second := w.showing("second")
	w.viewer("send-keys", "-t", lead, "C-]", "n")
	w.until("the next pane has the focus", func() bool { return w.viewer("display", "-p", "-t", second, "#{pane_active}") == "1" })
}

// bareTerminal is one outside any multiplexer, and keeps what it is sent.
type bareTerminal struct {
	*os.File
	rig *rig
	mu  sync.Mutex
	got strings.Builder
}

func (b *bareTerminal) keep(data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.got.Write(data)
}

func (b *bareTerminal) await(text string) {
	b.rig.t.Helper()
	b.rig.until("the terminal gets "+text, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(b.got.String(), text)
	})
}

func (b *bareTerminal) press(keys string) {
	_, err := io.WriteString(b.File, keys)
	assert.NoError(b.rig.t, err)
}

func (r *rig) onBareTerminal(script string) *bareTerminal {
	cmd := exec.Command(r.tethermux, "ssh", "-F", r.far.Config, "box", "--", "sh", "-c", script)
	cmd.Env = append([]string{"TERM=xterm"}, r.env...)
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 100, Rows: 30, X: 800, Y: 480})
	require.NoError(r.t, err)
	b := &bareTerminal{File: master, rig: r}
	var reading sync.WaitGroup
	reading.Go(func() {
		buf := make([]byte, 4096)
		for n, err := master.Read(buf); err == nil; n, err = master.Read(buf) {
			b.keep(buf[:n])
		}
	})
	r.t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended
		_ = cmd.Wait()
		reading.Wait()
		master.Close()
	})
	return b
}

func TestAProgramLearnsOfANewTheme(t *testing.T) {
	b := newRig(t).onBareTerminal(`stty raw -echo; printf '\033[?2031hready'; head -c 9 | tr -d '\033'; printf '\033]11;?\a\033[16t'; exec cat -v`)
	b.await("\x1b[c")
	b.press("\x1b[?62c")
	b.await("ready")
	b.press("\x1b[?997;2n")
	b.press("\x1b]11;rgb:ff/ff/ee\a\x1b[?62c")
	b.await("[?997;2n")
	b.await("^[]11;rgb:ff/ff/ee^G^[[6;16;8t")
}

func TestStatesReachTheTerminalAlsoPastAPrivateTmux(t *testing.T) {
	b := newRig(t).onBareTerminal(`printf '\033]7501;state=working:app=evil\a'; read -r go
		tmux split-window -d "printf '\033]7501;state=blocked:kind=question\a'; exec cat"; exec cat`)
	b.await("\x1b]7501;state=working:app=tethermux:title=bGVhZA==\x1b\\")
	b.press("\r")
	b.await("\x1b]7501;state=blocked:kind=question:app=tethermux:")
	b.press("\x1dd")
	b.await("\x1b]7501;state=clear:id=tethermux-")
}
