package shim

import (
	"bufio"
	"bytes"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/archive"
	"tethermux/internal/test/testrig"
)

// restart replaces the server with one that has only what was last saved, as after a crash.
func (h *fakeHost) restart() {
	h.t.Helper()
	h.lock.Lock()
	saved, config := bytes.Clone(h.saved), h.config
	h.config.Save = func(func(*archive.Archive)) {}
	h.lock.Unlock()
	h.Server = NewServer(config)
	h.t.Cleanup(h.Close)
	_, err := h.Restore(func(fields func(*archive.Archive)) error { return archive.Load(saved, nil, fields) })
	require.NoError(h.t, err)
}

func TestAllThatWasAcknowledgedIsRestored(t *testing.T) {
	h := newHost(t)
	h.source(`set -g remain-on-exit on; splitw -c /usr first; neww -d -n logs second; new -d -s twin -t main; selectp -m -t %1
		set -p -t %1 @colour red; set-hook -g after-split-window 'set -g @hooked yes'; setenv -g A "\377"; setenv -r B; setenv -h C hidden
		setb one; setb two; setb -b named three; bind -T mine -N note C-a display hi; wait -S early; wait -L locked; pipep -t %0 hang`)
	h.Exited(2, 1, shimapi.Exit{Code: 3})
	describe := func() string {
		return h.tmux("lsp", "-a", "-F", "#S #{session_group} #I #W #D #{pane_marked} #{@colour} #{pane_dead_status} #{pane_pipe} #{pane_start_command}",
			";", "showenv", "-g", ";", "showenv", ";", "showenv", "-h", ";", "lsb", ";", "lsk", ";", "show-hooks", "-g", ";", "show", "-g")
	}
	before := describe()
	h.restart()
	assert.Equal(t, before, describe())
	assert.Equal(t, "two", h.tmux("showb", "-b", "buffer1"))
	assert.Equal(t, "@2", h.tmux("wait", "early", ";", "wait", "-U", "locked", ";", "neww", "-P", "-F", "#{window_id}", "third"))
}

func TestAPaneWhoseTerminalIsGoneIsNotRestored(t *testing.T) {
	h := newHost(t)
	h.source("splitw first; splitw second")
	h.terminals[1].Close()
	h.restart()
	assert.Equal(t, "%0\n%2", h.tmux("lsp", "-F", "#D"))
}

func TestAWaitMovesAndMissesNoSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		call := func(pid int, resumes bool) <-chan string {
			result := make(chan string, 1)
			go func() {
				argv := []string{"display", "-p", "before", ";", "wait", "go", ";", "display", "-p", "after"}
				out, errs, status := h.invoke(t.Context(), shimapi.Invocation{Argv: argv, PID: pid, EndInput: func() {}, Resumes: resumes})
				if status == shimapi.Again {
					out += "again"
				}
				result <- out + errs
			}()
			return result
		}
		first, second := call(1, false), call(2, false)
		synctest.Wait()
		h.AwaitMovable(t.Context())
		h.MoveCalls()
		assert.Equal(t, "before\nagain", <-first)
		assert.Equal(t, "before\nagain", <-second)

		h.restart()
		h.tmux("wait", "-S", "go")
		assert.Equal(t, "after\n", <-call(1, true))
		assert.Equal(t, "after\n", <-call(2, true))
		assert.Contains(t, <-call(3, true), "this call was lost")
		time.Sleep(returnTimeout)
	})
}

func TestAControlClientMovesInTheMiddleOfALine(t *testing.T) {
	h := newHost(t)
	output, stdout := io.Pipe()
	defer output.Close()
	c := controller{t: t, lines: bufio.NewReader(output)}
	status := make(chan int, 1)
	call := func(resumes bool) {
		stdin, input := io.Pipe()
		c.input = input
		inv := shimapi.Invocation{Argv: []string{"-C", "attach"}, Stdin: stdin, Stdout: stdout, PID: 7, EndInput: func() { input.Close() }, Resumes: resumes}
		go func() { status <- h.Run(t.Context(), inv) }()
	}
	call(false)
	c.until("%session-changed")
	_, err := io.WriteString(c.input, "display -p wh")
	require.NoError(t, err)
	h.MoveCalls()
	require.Equal(t, shimapi.Again, <-status)

	h.restart()
	h.prints(0, "meanwhile")
	call(true)
	c.send("ole")
	read := c.until("%end")
	assert.Regexp(t, `^%output %0 meanwhile\n%begin \d+ 2 1\nwhole\n%end`, read)
	c.input.Close()
	c.until("%exit")
	assert.Zero(t, <-status)
}

func TestThePinnedModelIsRestored(t *testing.T) {
	h := newHost(t)
	h.source(`splitw -c /usr first; neww -d -n logs second; new -d -s twin -t main; set -p -t %1 @colour red; setenv -g A b; setb -b named three`)
	h.saved = testrig.Pinned(t, "model-1.archive", h.saved)
	h.restart()
	assert.Equal(t, "%0  \n%1 red first\nA=b\nthree\nlogs", h.tmux("lsp", "-t", "twin:0", "-F", "#D #{@colour} #{?@colour,#{pane_start_command},}",
		";", "showenv", "-g", "A", ";", "lsb", "-F", "#{buffer_sample}", ";", "display", "-p", "-t", "%2", "#W"))
}
