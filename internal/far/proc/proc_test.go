package proc

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var children = sync.OnceValue(func() *Children { return NewChildren(keepertest.Start()) })

func newSpawner(t *testing.T) *Spawner {
	t.Helper()
	shells, err := login.NewShells(t.TempDir())
	require.NoError(t, err)
	return &Spawner{Children: children(), Shells: shells, Workspace: "ws", Socket: "/run/d-1", Term: "xterm"}
}

func job(command ...string) shimapi.Job {
	return shimapi.Job{Process: shimapi.Process{Command: command, Shell: "/bin/sh", Inherited: []string{"PATH=/usr/bin:/bin"}}}
}

func script(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	syscall.ForkLock.Lock() // a child that is forked meanwhile would keep the file busy
	defer syscall.ForkLock.Unlock()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func TestJobGetsItsStreamsDirectoryAndEnvironment(t *testing.T) {
	var stdout, stderr strings.Builder
	j := job(`cat; pwd -P; echo "$TERM $TETHERMUX_WORKSPACE_ID ${TMUX%%,*} ${TMUX_PANE-none} ${GOMAXPROCS-none}" >&2; exit 3`)
	j.Dir = "/usr"
	j.Stdin = strings.NewReader("in\n")
	j.Stdout = &stdout
	j.Stderr = &stderr
	exit, err := newSpawner(t).RunJob(t.Context(), j)
	require.NoError(t, err)
	assert.Equal(t, shimapi.Exit{Code: 3}, exit)
	assert.Equal(t, "in\n/usr\n", stdout.String())
	assert.Equal(t, "xterm ws /run/d-1 none none\n", stderr.String())
}

func TestStartReturnsTheTrueError(t *testing.T) {
	inMissingDir := job("true")
	inMissingDir.Dir = "/no/such/dir"
	for want, j := range map[string]shimapi.Job{
		"can't start in /no/such/dir: no such file": inMissingDir,
		"its interpreter is missing":                job(script(t, "#!/no/such/shell\n"), "x"),
		"invalid argument":                          job("echo", "a\x00b"),
		"argument list too long":                    job("echo", strings.Repeat("x", 4<<20)),
	} {
		_, err := newSpawner(t).RunJob(t.Context(), j)
		assert.ErrorContains(t, err, want)
	}
}

func TestScriptWithNoInterpreterLineRunsUnderSh(t *testing.T) {
	exit, err := newSpawner(t).RunJob(t.Context(), job(script(t, "exit $1\n"), "7"))
	require.NoError(t, err)
	assert.Equal(t, 7, exit.Status())
}

func TestChildIsFoundByItsDescendantsAndEndedWithThem(t *testing.T) {
	s := newSpawner(t)
	note := filepath.Join(t.TempDir(), "pid")
	p, err := s.Resolve(job(`trap '' HUP; sleep 600 & echo $! >`+note+`; wait`).Process, 4)
	require.NoError(t, err)
	c, pipes, err := s.StartPiped(t.Context(), p, 4, nil, nil, nil)
	require.NoError(t, err)
	defer pipes.Close()
	var descendant int
	testrig.Until(t, "the descendant runs", func() bool {
		text, _ := os.ReadFile(note)
		descendant, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return descendant > 0
	})
	assert.EqualValues(t, 4, s.PaneOf(descendant))
	assert.Equal(t, relay.NoSurface, s.PaneOf(os.Getpid()))

	s.End(c)
	s.WaitEnded()
	<-c.Done
	assert.Equal(t, syscall.SIGKILL, c.Exit.Signal, "it ignored the hang-up")
	assert.Empty(t, procinfo.Sessions([]int{c.PID})[c.PID])
}

func TestEndedContextEndsAJob(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	j := job("echo; exec sleep 600")
	j.Stdout = cancelOnWrite(cancel)
	exit, err := newSpawner(t).RunJob(ctx, j)
	if err != nil { // the output came before Start had returned
		require.ErrorIs(t, err, context.Canceled)
		return
	}
	assert.Equal(t, syscall.SIGHUP, exit.Signal)
}

type cancelOnWrite func()

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}
