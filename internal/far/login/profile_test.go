package login

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/test/testrig"
)

// logInAs leaves this process the environment that sshd would give it, and no more.
func logInAs(t *testing.T, shell string, files map[string]string) (home string) {
	t.Helper()
	home, shell = t.TempDir(), testrig.Tool(t, shell)
	sockets := testrig.ShortDir(t)
	writeFiles(t, home, profiles)
	writeFiles(t, home, files)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "CI" {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("SHELL", shell)
	t.Setenv("PATH", "/bin:/usr/bin")
	t.Setenv("TETHERMUX_TMPDIR", sockets)
	return home
}

func TestLoginReadsEachShellsProfile(t *testing.T) {
	for shell, read := range readAtLogin {
		t.Run(shell, func(t *testing.T) {
			home := logInAs(t, shell, nil)
			t.Setenv("ODD", "two\nA=lines 'and' $more")
			t.Setenv("TMUX", "/elsewhere,1,0")
			env, err := Login(t.Context())
			require.NoError(t, err)
			assert.Equal(t, read, environ.Get(env, "READ"))
			assert.Equal(t, "/usr/bin:/bin", environ.Get(env, "PATH"))
			assert.Equal(t, home, environ.Get(env, "HOME"))
			assert.Equal(t, "two\nA=lines 'and' $more", environ.Get(env, "ODD"))
			assert.Empty(t, environ.Get(env, "TMUX")+environ.Get(env, probeVariable))
		})
	}
}

func TestLoginSurvivesAwkwardProfiles(t *testing.T) {
	for name, profile := range map[string]string{
		"exits when interactive": `export READ=yes; case $- in *i*) exit 1;; esac`,
		"execs another shell":    `export READ=yes; exec sh`,
		"asks a question":        `read answer; export READ=yes`,
		"prints variables":       `echo READ=no; env; export READ=yes`,
	} {
		t.Run(name, func(t *testing.T) {
			logInAs(t, "bash", map[string]string{".bash_profile": profile})
			env, err := Login(t.Context())
			require.NoError(t, err)
			assert.Equal(t, "yes", environ.Get(env, "READ"))
		})
	}
}

func TestLoginLeavesTheProfilesAgentRunning(t *testing.T) {
	logInAs(t, "bash", map[string]string{".bash_profile": `sleep 60 & export AGENT=$!`})
	env, err := Login(t.Context())
	require.NoError(t, err, "the agent holds stdout open")
	pid, err := strconv.Atoi(environ.Get(env, "AGENT"))
	require.NoError(t, err)
	assert.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestLoginGivesUpOnAProfileThatHangs(t *testing.T) {
	home := logInAs(t, "bash", map[string]string{".bash_profile": `echo $$ > ~/new; mv ~/new ~/pid; sleep 60`})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var env []string
	failed := make(chan error)
	go func() {
		var err error
		env, err = Login(ctx)
		failed <- err
	}()
	var shell int
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(home, "pid"))
		shell, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return shell != 0
	}, 30*time.Second, 5*time.Millisecond)
	cancel()
	assert.Contains(t, fault.Hint(<-failed), probeVariable)
	assert.Equal(t, home, environ.Get(env, "HOME"))
	assert.Eventually(t, func() bool { return len(procinfo.Sessions([]int{shell})[shell]) == 0 }, 30*time.Second, 5*time.Millisecond)
}

func TestParseDumpWithoutNULs(t *testing.T) {
	assert.Equal(t, []string{"A=1\nmore of a=1", "B="}, parseDump("A=1\nmore of a=1\nB=\n"))
}

func TestFindAccount(t *testing.T) {
	passwd := "# comment\nroot:x:0:0::/root:/bin/bash\ndev:x:42:0:Dev:/home/dev:/bin/zsh\n"
	assert.Equal(t, account{"dev", "/home/dev", "/bin/zsh"}, findAccount(passwd, 42))
	assert.Zero(t, findAccount(passwd, 4))
}
