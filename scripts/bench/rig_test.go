package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// waitTimeout bounds every wait. It is far above any figure, so passing it means that something hangs.
const waitTimeout = 2 * time.Minute

// noPrediction keeps a row that times an echo from timing a guess.
const noPrediction = "[viewer]\npredict = 'off'\n"

// side is a way to run a far command.
type side string

const (
	ours side = "tethermux"
	peer side = "ssh+tmux"
	bare side = "ssh -tt"
)

// rig is the two machines of one row: an sshd, and a near user who has only a configuration.
type rig struct {
	*testing.B
	ctx          context.Context // ends when the run is interrupted
	sshd         *testrig.SSHD
	binary, tmux string
	dir, config  string
	env          []string
	named        int
}

func newRig(ctx context.Context, b *testing.B) *rig {
	r := &rig{B: b, ctx: ctx, binary: testrig.Binary(b), tmux: testrig.Tool(b, "tmux"), dir: testrig.ShortDir(b)}
	shared := []string{"LANG=C.UTF-8", "PATH=" + filepath.Dir(r.tmux) + ":/usr/bin:/bin"}
	r.sshd = testrig.StartSSHD(b, testrig.SSHDOptions{Env: shared})
	r.env = append(shared, "HOME="+r.dir, "TETHERMUX_TMPDIR="+r.dir, "XDG_RUNTIME_DIR="+r.dir, "SHELL=/bin/sh", "TERM=xterm-256color")
	r.config = filepath.Join(r.dir, ".config/tethermux/config.toml")
	require.NoError(b, os.MkdirAll(filepath.Dir(r.config), 0o700))
	require.NoError(b, os.WriteFile(r.config, []byte(noPrediction), 0o600))
	return r
}

// path returns a path that is not in use.
func (r *rig) path(stem string) string {
	r.named++
	return filepath.Join(r.dir, stem+strconv.Itoa(r.named))
}

func (r *rig) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, argv[0], argv[1:]...)
	cmd.Env = r.env
	cmd.Dir = r.dir
	return cmd
}

func (r *rig) run(argv ...string) string {
	out, err := r.command(argv...).CombinedOutput()
	require.NoError(r, err, "%q: %s", argv, out)
	return string(out)
}

func (r *rig) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
		r.Fatal("interrupted")
	}
}

func (r *rig) until(what string, holds func() bool) {
	testrig.Until(r, what, func() bool {
		require.NoError(r, r.ctx.Err(), "interrupted")
		return holds()
	})
}

// session is a far server, ours or tmux, and the command that reaches it.
type session struct {
	*rig
	side side
	// file is where the lead writes $TMUX, and names the server.
	file  string
	route []string
	// server is known once the lead runs.
	server *os.Process
}

// Routes to the sshd, as arguments that ssh and tethermux both take.
var (
	direct = []string{"box"}
	shaped = []string{"wan"}
)

func (r *rig) session(s side, route []string) *session {
	made := &session{rig: r, side: s, file: r.path("w"), route: route}
	r.Cleanup(made.end)
	return made
}

// argv is what the user types to start the script as the lead, or with none, to attach.
// Only tethermux takes the flags.
func (s *session) argv(script string, flags ...string) []string {
	var lead []string
	if script != "" {
		lead = []string{"sh", "-c", fmt.Sprintf(`echo "$TMUX" >%s; %s`, quote(s.file), script)}
	}
	if s.side == ours {
		argv := append([]string{s.binary, "ssh", "-F", s.sshd.Config, "--name", filepath.Base(s.file)}, flags...)
		argv = append(argv, s.route...)
		if lead != nil {
			argv = append(append(argv, "--"), lead...)
		}
		return argv
	}
	if s.side == peer {
		lead = append([]string{s.tmux, "-u", "-f", "/dev/null", "-S", s.file + ".sock", "new-session", "-A", "-s", "main"}, lead...)
	}
	argv := append([]string{testrig.Tool(s, "ssh"), "-F", s.sshd.Config, "-tt"}, s.route...)
	return append(argv, quote(lead...))
}

// find learns the server from what the lead wrote. It finds none for bare ssh.
func (s *session) find() *os.Process {
	if s.server == nil {
		text, _ := os.ReadFile(s.file)
		if fields := strings.Split(string(text), ","); len(fields) == 3 {
			if pid, err := strconv.Atoi(fields[1]); err == nil && pid > 0 {
				s.server, _ = os.FindProcess(pid)
			}
		}
	}
	return s.server
}

// end kills the server, which hangs up on its panes. It needs no link, so it works after a failure.
func (s *session) end() {
	if server := s.find(); server != nil {
		_ = server.Signal(syscall.SIGTERM) // A daemon that is killed outright is started again.
		_ = os.Remove(s.file)
		s.server = nil
	}
}

func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
