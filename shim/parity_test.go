package shim

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// prelude comes before each case. The lead is %0 in session w, and cases work in session t.
const prelude = `exec >"$HOME/said" 2>&1 </dev/null
t() { tmux "$@"; echo "[$?]"; }
await() { n=0; until eval "$1" || [ $((n+=1)) -gt 300 ]; do sleep 0.02; done; }
sees() { _pane=$1 _text=$2; await 'tmux capture-pane -p -t "$_pane" | grep -q -e "$_text"'; }
holds() { _pane=$1 _test=$2; await '[ "$(tmux display -p -t "$_pane" "$_test")" = 1 ]'; }
# A tmux built with utempter can miss an exit until its next child ends.
dies() { _pane=$1; await 'tmux run true; [ -n "$(tmux display -p -t "$_pane" "#{pane_dead_time}")" ]'; }
paint() { tmux respawnp -k -t t: -- sh -c 'stty -echo; printf "$0\033]2;END\007"; exec cat' "$1"; holds t: '#{==:#T,END}'; }
raw() { tmux respawnp -k -t "$1" "stty raw -echo; printf '$2go'; exec cat -vT"; sees "$1" go; }
box='#{pane_index} #{pane_width}x#{pane_height}+#{pane_left}+#{pane_top}'
tmux rename-window lead \; new-session -d -s t -n first -x 120 -y 40 cat
`

// machine is a home in which one case runs once.
type machine struct {
	t    *testing.T
	home string
}

func (m machine) run(program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = m.home
	cmd.WaitDelay = time.Second
	cmd.Env = []string{
		"HOME=" + m.home, "XDG_RUNTIME_DIR=" + m.home, "TMPDIR=" + m.home, "TMUX_TMPDIR=" + m.home, "PATH=/usr/bin:/bin",
		"SHELL=/bin/sh", "LANG=C.UTF-8", "TZ=UTC", "TERM=xterm-256color",
	}
	return cmd.CombinedOutput()
}

func (m machine) must(program string, args ...string) {
	out, err := m.run(program, args...)
	require.NoError(m.t, err, "%s", out)
}

// shimIn shares one cache among its homes, so that the host binary is installed once.
func shimIn(cache string) func(machine, []string) {
	return func(m machine, lead []string) {
		require.NoError(m.t, os.MkdirAll(filepath.Join(m.home, ".local"), 0o700))
		require.NoError(m.t, os.Symlink(cache, filepath.Join(m.home, ".local/share")))
		onShim(m, lead)
	}
}

func onShim(m machine, lead []string) {
	binary := testrig.Binary(m.t)
	m.t.Cleanup(func() { _, _ = m.run(binary, "kill", "w") }) // it has ended unless the case hung
	m.must(binary, append([]string{"local", "--name", "w", "--detach", "--"}, lead...)...)
}

func onTmux(m machine, lead []string) {
	socket := filepath.Join(m.home, "socket")
	m.t.Cleanup(func() { _, _ = m.run(realTmux(), "-S", socket, "kill-server") })
	m.must(realTmux(), append([]string{"-u", "-f", "/dev/null", "-S", socket, "new", "-d", "-s", "w"}, lead...)...)
}

// transcript runs a case as the lead of a new server, and returns what it printed.
func transcript(t *testing.T, start func(machine, []string), script string) string {
	home, err := filepath.EvalSymlinks(testrig.ShortDir(t))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(home, "case"), []byte(prelude+script), 0o600))
	start(machine{t, home}, []string{"sh", "-c", `sh case; mv said done; exec cat`})
	var said []byte
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		said, err = os.ReadFile(filepath.Join(home, "done"))
		if err != nil {
			soFar, _ := os.ReadFile(filepath.Join(home, "said"))
			t.Errorf("the case has not ended, and has printed:\n%s", soFar)
		}
	}, 20*time.Second, 10*time.Millisecond)
	host, _ := os.Hostname()
	return strings.NewReplacer(home, "<home>", `"`+host+`"`, `"<host>"`).Replace(string(said))
}

// sections splits a file at its "## name" lines.
func sections(text string) (names []string, bodies map[string]string) {
	bodies = map[string]string{}
	for _, section := range strings.Split(text, "\n## ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		names = append(names, name)
		bodies[name] = body
	}
	return names, bodies
}

func TestScriptsMatchTmux(t *testing.T) {
	files, err := filepath.Glob("testdata/parity/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		topic := strings.TrimSuffix(filepath.Base(file), ".txt")
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			compareScripts(t, "parity/"+topic)
		})
	}
}

func compareScripts(t *testing.T, topic string) {
	names, scripts := sections(load(t, topic+".txt"))
	shim := shimIn(t.TempDir())
	var stored map[string]string
	if !*record {
		_, stored = sections(load(t, topic+".want"))
	}
	answers, ran := "What tmux "+version+" printed.\n", 0
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			want, known := stored[name]
			require.True(t, known || *record, "no answer is stored; run with -record")
			if realTmux() != "" {
				want = transcript(t, onTmux, scripts[name])
			}
			require.NotEmpty(t, want)
			answers = answers + "\n## " + name + "\n" + want
			ran++
			require.Equal(t, want, transcript(t, shim, scripts[name]))
		})
	}
	if *record && ran == len(names) {
		store(t, topic+".want", answers)
	}
}
