package screen

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

var (
	seeds     = flag.Int("seeds", 60, "how many scripts to generate")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first script that is compared with tmux")
)

const testHistory = 30

// reference is a real tmux on a socket of its own.
type reference struct {
	t               testing.TB
	program, socket string
	syncs           int
}

func startTmux(t testing.TB) *reference {
	dir, err := os.MkdirTemp("", "screen") // t.TempDir can be too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	r := &reference{t: t, program: testrig.Tool(t, "tmux"), socket: filepath.Join(dir, "s")}
	if version := strings.TrimSpace(r.run("-V")); version != "tmux 3.3a" {
		t.Skipf("the screen follows tmux 3.3a, and this is %s", version)
	}
	r.run("new-session", "-d", "cat", ";", "set", "-g", "history-limit", strconv.Itoa(testHistory))
	t.Cleanup(func() { r.run("kill-server") })
	return r
}

func (r *reference) run(args ...string) string {
	cmd := exec.Command(r.program, append([]string{"-u", "-f", os.DevNull, "-S", r.socket}, args...)...)
	cmd.Env = []string{"LC_ALL=C.UTF-8", "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "tmux %q: %s", args, out)
	return string(out)
}

const stateFormat = "#{cursor_x},#{cursor_y} #{history_size} #{scroll_region_upper}-#{scroll_region_lower} " +
	"#{alternate_on}#{cursor_flag}#{insert_flag}#{origin_flag}#{wrap_flag}#{keypad_flag}#{keypad_cursor_flag}" +
	"#{mouse_standard_flag}#{mouse_button_flag}#{mouse_all_flag}#{mouse_sgr_flag}"

func everything(o CaptureOptions) CaptureOptions {
	o.Start = math.MinInt
	o.End = math.MaxInt
	return o
}

// describe returns what reference.describe does.
func describe(s *Screen) string {
	m := s.Modes()
	flags := ""
	for _, on := range []bool{
		m.AltScreen, m.CursorVisible, m.Insert, m.Origin, m.Wrap, m.Keypad, m.CursorKeys,
		m.MouseStandard, m.MouseButton, m.MouseAll, m.MouseSGR,
	} {
		flags += map[bool]string{false: "0", true: "1"}[on]
	}
	joined := strings.TrimSuffix(string(s.Capture(everything(CaptureOptions{Join: true}))), "\n")
	return fmt.Sprintf("%d,%d %d %d-%d %s\n%s%s\n", s.x, s.y, s.HistorySize(), s.top, s.bottom, flags,
		s.Capture(everything(CaptureOptions{Escapes: true, Octal: true})), joined)
}

// describe writes output to the pane, and returns its state once tmux has read it all.
func (r *reference) describe(tty *os.File, output string) string {
	r.syncs++
	_, err := fmt.Fprintf(tty, "%s\x1b]2;%d\a", output, r.syncs)
	require.NoError(r.t, err)
	for deadline := time.Now().Add(20 * time.Second); ; {
		title, state, _ := strings.Cut(r.run(
			"display", "-p", "-t", "case:", "#T\n"+stateFormat, ";",
			"capture-pane", "-peC", "-S-", "-t", "case:", ";", "capture-pane", "-pJ", "-S-", "-t", "case:"), "\n")
		if title == strconv.Itoa(r.syncs) {
			return state
		}
		require.True(r.t, time.Now().Before(deadline), "tmux did not read its pane")
	}
}

// open starts a pane, and returns its terminal.
func (r *reference) open(cols, rows int) *os.File {
	path := r.run("new-session", "-d", "-s", "case", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows), "-PF", "#{pane_tty}",
		"stty raw -echo; tmux wait-for -S raw; exec sleep 600", ";", "wait-for", "raw")
	tty, err := os.OpenFile(strings.TrimSpace(path), os.O_WRONLY|syscall.O_NOCTTY, 0)
	require.NoError(r.t, err)
	return tty
}

func (r *reference) close(tty *os.File) {
	require.NoError(r.t, tty.Close())
	r.run("kill-session", "-t", "case")
}

// play runs a script in both, and returns their states where they first differ, or at the end.
func (r *reference) play(cols, rows int, script []step) (want, got string) {
	tty := r.open(cols, rows)
	defer r.close(tty)

	s := New(cols, rows, testHistory)
	output := ""
	for _, step := range script {
		switch {
		case step.hitsTmuxBug(s):
		case step.cols == 0:
			s.Write([]byte(step.output))
			output += step.output
		default:
			want, got = r.describe(tty, output), describe(s)
			if want != got {
				return want, got
			}
			output = ""
			r.run("resize-window", "-t", "case:", "-x", strconv.Itoa(step.cols), "-y", strconv.Itoa(step.rows))
			s.Resize(step.cols, step.rows)
		}
	}
	return r.describe(tty, output), describe(s)
}

// shrink returns a short script that still fails.
func shrink(script []step, fails func([]step) bool) []step {
	for n := len(script) / 2; n > 0; n /= 2 {
		for i := 0; i+n <= len(script); {
			if shorter := slices.Delete(slices.Clone(script), i, i+n); fails(shorter) {
				script = shorter
			} else {
				i += n
			}
		}
	}
	return script
}

func TestGeneratedOutputMatchesTmux(t *testing.T) {
	r := startTmux(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		cols, rows, script := generate(seed, false)
		var want, got string
		differs := func(script []step) bool {
			want, got = r.play(cols, rows, script)
			return want != got
		}
		if differs(script) {
			t.Errorf("seed %d, %dx%d:\ntmux %q\nours %q", seed, cols, rows, want, got) // now, for shrinking can crash tmux
			script = shrink(script, differs)
			differs(script)
			t.Fatalf("shrunk to %v:\ntmux %q\nours %q", script, want, got)
		}
	}
}

func TestBackslashWithAMarkIsCapturedAsInTmux(t *testing.T) {
	want, got := startTmux(t).play(10, 2, []step{{output: "\\ \\\u0301"}})
	require.Equal(t, want, got)
}

func TestRecordingsMatchTmux(t *testing.T) {
	r := startTmux(t)
	for _, name := range []string{"vim", "less", "top"} {
		script := recording(t, name)
		for n := range script {
			want, got := r.play(80, 24, script[:n+1])
			require.Equal(t, want, got, "%s, part %d", name, n)
		}
	}
}

func TestPaintIntoTmux(t *testing.T) {
	r := startTmux(t)
	for _, name := range []string{"vim", "less", "top"} {
		s := feed(New(80, 24, testHistory), numbered(1, 25)+strings.Repeat("wraps 本", 30)+"\r\n")
		for _, step := range recording(t, name)[:4] {
			step.apply(s)
		}
		output := everyModeSet
		s.Paint(0, func(chunk []byte, _ Mark) { output += string(chunk) })
		tty := r.open(80, 24)
		later := "more"
		if s.Modes().AltScreen {
			later += "\x1b[?1049lafter"
		}
		for _, output := range []string{output, later} {
			state, _, _ := strings.Cut(r.describe(tty, output), "\n")
			if !strings.HasPrefix(output, everyModeSet) {
				feed(s, output)
			}
			require.True(t, strings.HasPrefix(describe(s), state+"\n"), "%s: tmux is at %s", name, state)
			require.Equal(t, text(s), r.run("capture-pane", "-p", "-S-", "-t", "case:"), name)
		}
		r.close(tty)
	}
}
