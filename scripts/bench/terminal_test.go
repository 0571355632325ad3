package bench

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const (
	columns, lines = 200, 50
	// ready is what a far script prints once it may be typed at.
	ready = "READY"
)

// terminal is a PTY with a near command on it. It draws nothing and answers no query.
type terminal struct {
	rig     *rig
	cmd     *exec.Cmd
	pty     *os.File
	started time.Time
	// rate is how many bytes are read in a second, if not all that come.
	rate int
	// shown is all that was read since the last key.
	shown []byte
	close func()
}

func (r *rig) terminal(argv []string) *terminal {
	t := &terminal{rig: r, cmd: r.command(argv...), started: time.Now()}
	master, err := pty.StartWithSize(t.cmd, &pty.Winsize{Cols: columns, Rows: lines})
	require.NoError(r, err)
	defer master.Close()
	// The library leaves its file blocking, and such a file has no deadlines.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	require.NoError(r, err)
	require.NoError(r, unix.SetNonblock(fd, true))
	t.pty = os.NewFile(uintptr(fd), "pty")
	t.close = sync.OnceFunc(func() {
		_ = t.pty.Close() // a hang-up, as when the user closes the window
		stuck := time.AfterFunc(5*time.Second, func() { _ = t.cmd.Process.Kill() })
		defer stuck.Stop()
		_ = t.cmd.Wait()
	})
	r.Cleanup(t.close)
	return t
}

// open shows the script alone on a terminal, and returns when it has printed ready.
func (s *session) open(script string) *terminal {
	t := s.terminal(s.argv(script, "--viewer", "none"))
	t.await(ready)
	s.find()
	return t
}

// read reads until word shows, if there is one, or until the time is up.
func (t *terminal) read(word string, limit time.Duration) error {
	start, had := time.Now(), len(t.shown)
	if err := t.pty.SetReadDeadline(start.Add(limit)); err != nil {
		return err
	}
	size := 64 << 10
	if t.rate > 0 {
		size = 1 << 10
	}
	for from := 0; word == "" || !bytes.Contains(t.shown[from:], []byte(word)); {
		if t.rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(len(t.shown)-had) * time.Second / time.Duration(t.rate))))
		}
		end := len(t.shown)
		from, t.shown = max(0, end-len(word)), slices.Grow(t.shown, size)
		n, err := t.pty.Read(t.shown[end : end+size])
		if err != nil {
			return fmt.Errorf("%s: waiting for %q after %q: %w", t.cmd, word, t.shown[max(0, end-400):], err)
		}
		t.shown = t.shown[:end+n]
	}
	return nil
}

func (t *terminal) await(word string) { require.NoError(t.rig, t.read(word, waitTimeout)) }

// watch keeps reading for a time.
func (t *terminal) watch(d time.Duration) {
	if err := t.read("", d); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.rig.Fatal(err)
	}
}

// press types the keys, and returns how long the word took to show.
func (t *terminal) press(keys, word string) time.Duration {
	t.shown = t.shown[:0]
	start := time.Now()
	_, err := t.pty.WriteString(keys)
	require.NoError(t.rig, err)
	t.await(word)
	return time.Since(start)
}

// openerFlags select a viewer that only notes each bridge's command. The returned function gives
// those that are new, for the caller to run on terminals that it can time.
func (r *rig) openerFlags() (flags []string, bridges func() [][]string) {
	config, log := r.path("config"), r.path("bridges")
	opener := fmt.Sprintf(`["sh", "-c", 'IFS="|"; echo "$*" >>"$0"', %q, "{bridge}"]`, log)
	require.NoError(r, os.WriteFile(config, []byte(noPrediction+"command = "+opener+"\n"), 0o600))
	taken := 0
	return []string{"--config", config, "--viewer", "command"}, func() (fresh [][]string) {
		text, _ := os.ReadFile(log) // it is missing until the first pane opens
		for line := range strings.Lines(string(text[taken:])) {
			if argv, whole := strings.CutSuffix(line, "\n"); whole {
				fresh, taken = append(fresh, strings.Split(argv, "|")), taken+len(line)
			}
		}
		return fresh
	}
}
