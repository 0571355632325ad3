package login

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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/launch"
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

// readProfile reads the profile for `claude` in ~/proj.
func readProfile(ctx context.Context, t *testing.T, home string) Profile {
	t.Helper()
	require.NoError(t, os.MkdirAll(home+"/proj", 0o700))
	return ReadProfile(ctx, home+"/shim", "xterm-256color", launch.Spec{Dir: "proj", Program: "claude"})
}

// rcFiles names the file that each shell reads last at an interactive login.
var rcFiles = map[string]string{"dash": ".shinit", "bash": ".bashrc", "zsh": ".zlogin", "fish": ".config/fish/config.fish", "tcsh": ".login"}

func TestProfileOfEachShell(t *testing.T) {
	for shell, read := range readAtLogin {
		t.Run(shell, func(t *testing.T) {
			home := logInAs(t, shell, nil)
			t.Setenv("ODD", "two\nA=lines 'and' $more")
			t.Setenv("TMUX", "/elsewhere,1,0")
			profile := readProfile(t.Context(), t, home)
			assert.Empty(t, profile.Warnings)
			assert.Subset(t, profile.Env, []string{"READ=" + read, "PATH=/usr/bin:/bin", "HOME=" + home, "ODD=two\nA=lines 'and' $more"})
			assert.NotRegexp(t, `(?m)^(TMUX|ZDOTDIR|BASH_ENV|PROMPT_COMMAND|TETHERMUX_(RE|BIN))`, strings.Join(profile.Env, "\n"))
			history, _ := filepath.Glob(home + "/.*history")
			assert.Empty(t, history)
		})
	}
}

func TestDirenvActsInTheProjectsFolder(t *testing.T) {
	direnv := testrig.Tool(t, "direnv")
	for shell, hook := range map[string]string{
		"bash": `eval "$(%s hook bash)"`, "zsh": `eval "$(%s hook zsh)"`, "fish": `%s hook fish | source`, "tcsh": "eval `%s hook tcsh`",
	} {
		t.Run(shell, func(t *testing.T) {
			home := logInAs(t, shell, map[string]string{rcFiles[shell]: fmt.Sprintf(hook, direnv) + "\ncd /", "proj/.envrc": "export DATABASE=scratch"})
			require.NoError(t, exec.Command(direnv, "allow", home+"/proj").Run())
			profile := readProfile(t.Context(), t, home)
			assert.Empty(t, profile.Warnings)
			assert.Equal(t, "scratch", environ.Get(profile.Env, "DATABASE"))
		})
	}
}

func TestProfileGivesUmaskLimitsAndASkippedClaude(t *testing.T) {
	const posix = "umask 027; ulimit -Sn 300; ulimit -St 900; export GPG_TTY=$(tty) MINE=$(tty); "
	for shell, c := range map[string]struct{ rc, kind string }{
		"dash": {posix + "claude() { :; }", "function"},
		"bash": {posix + "alias claude='claude -c'", "alias"},
		"zsh":  {posix + "claude() { : }", "function"},
		"fish": {"umask 027; ulimit -Sn 300; ulimit -St 900; set -gx GPG_TTY (tty); alias claude 'claude -c'", "function"},
		"tcsh": {"umask 027; limit descriptors 300; limit cputime 900; setenv GPG_TTY `tty`; alias claude claude -c", "alias"},
	} {
		t.Run(shell, func(t *testing.T) {
			profile := readProfile(t.Context(), t, logInAs(t, shell, map[string]string{rcFiles[shell]: c.rc}))
			assert.Equal(t, new(0o027), profile.Limits.Umask)
			soft := map[int]uint64{}
			for _, limit := range profile.Limits.Resources {
				soft[limit.Resource] = limit.Soft
			}
			assert.Equal(t, map[int]uint64{syscall.RLIMIT_NOFILE: 300, syscall.RLIMIT_CPU: 900}, soft)
			assert.Contains(t, WithTerminal(profile.Env, "/dev/pane"), "GPG_TTY=/dev/pane")
			assert.Empty(t, environ.Get(profile.Env, "MINE"), "that terminal is gone")
			require.Len(t, profile.Warnings, 1)
			assert.ErrorContains(t, profile.Warnings[0], "`claude` "+c.kind)
		})
	}
}

func TestAwkwardProfiles(t *testing.T) {
	for name, c := range map[string]struct{ profile, warning string }{
		"starts tmux":            {profile: `[ -n "$TMUX" ] || exec false; export READ=yes`},
		"wants a terminal":       {profile: `[ -t 0 ] && export READ=yes`},
		"execs sh":               {profile: `export READ=yes; exec sh`},
		"execs zsh":              {profile: `exec zsh -l`},
		"runs fish":              {profile: `fish`},
		"asks a question":        {profile: `read answer; case $answer in ""|y*) ;; *) export READ=yes;; esac`},
		"prints variables":       {profile: `echo READ=no; env; export READ=yes`},
		"takes seven seconds":    {profile: `case $- in *i*) sleep 7; export READ=yes;; esac`},
		"asks for a password":    {`read -s secret; export READ=yes$secret`, "asked for a password"},
		"exits when interactive": {`export READ=yes; case $- in *i*) exit 1;; esac`, "without its interactive part"},
		"starts a multiplexer":   {`export READ=yes; [ ! -t 0 ] || { stty raw; exec cat >~/typed; }`, "starts cat"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, shell := range []string{"zsh", "fish"} {
				if strings.Contains(c.profile, shell) {
					testrig.Tool(t, shell)
				}
			}
			home := logInAs(t, "bash", map[string]string{".bash_profile": c.profile, ".zlogin": "READ=yes", rcFiles["fish"]: "set -gx READ yes"})
			profile := readProfile(t.Context(), t, home)
			assert.Equal(t, "yes", environ.Get(profile.Env, "READ"))
			said := strings.Join(profile.Messages(), "\n")
			assert.Contains(t, said, c.warning)
			assert.Equal(t, c.warning == "", said == "", said)
			typed, _ := os.ReadFile(home + "/typed")
			assert.Empty(t, string(typed))
		})
	}
}

func TestTheProfilesAgentGoesOnRunning(t *testing.T) {
	for _, shell := range []string{"dash", "bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			home := logInAs(t, shell, map[string]string{rcFiles[shell]: `sh -c 'until [ -e ~/go ]; do sleep 0.05; done; touch ~/alive' &`})
			assert.Empty(t, readProfile(t.Context(), t, home).Warnings)
			writeFiles(t, home, map[string]string{"go": ""})
			assert.EventuallyWithT(t, func(c *assert.CollectT) { assert.FileExists(c, home+"/alive") }, 10*time.Second, 5*time.Millisecond)
		})
	}
}

func TestAProfileThatHangsIsGivenUp(t *testing.T) {
	home := logInAs(t, "bash", map[string]string{".bash_profile": `echo $$ > ~/new; mv -n ~/new ~/pid; sleep 60`})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan Profile)
	go func() { done <- ReadProfile(ctx, home+"/shim", "", launch.Spec{}) }()
	var shell int
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(home, "pid"))
		shell, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return shell != 0
	}, 30*time.Second, 5*time.Millisecond)
	cancel()
	profile := <-done
	require.Len(t, profile.Warnings, 1)
	assert.ErrorContains(t, profile.Warnings[0], "without its variables")
	assert.Equal(t, home, environ.Get(profile.Env, "HOME"))
	assert.Eventually(t, func() bool { return len(procinfo.Sessions([]int{shell})[shell]) == 0 }, 30*time.Second, 5*time.Millisecond)
}

func TestReportFromAnEnvWithoutNULs(t *testing.T) {
	got, err := parseReport("sh\n" + sectionEnd + sectionEnd + "A=1\nmore of a=1\nB=\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"A=1\nmore of a=1", "B="}, got.env)
}

func TestFindAccount(t *testing.T) {
	passwd := "# comment\nroot:x:0:0::/root:/bin/bash\ndev:x:42:0:Dev:/home/dev:/bin/zsh\n"
	assert.Equal(t, account{"dev", "/home/dev", "/bin/zsh"}, findAccount(passwd, 42))
	assert.Zero(t, findAccount(passwd, 4))
}
