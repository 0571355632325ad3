package login

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// profiles reset PATH in every file that a shell reads, and each leave a mark in $READ.
var profiles = map[string]string{
	".profile":                 `PATH=/usr/bin:/bin; export READ="${READ}profile," ENV=$HOME/.shinit`,
	".shinit":                  `PATH=/usr/bin:/bin; READ="${READ}shinit,"`,
	".bash_profile":            `PATH=/usr/bin:/bin; export READ="${READ}bash_profile,"; . ~/.bashrc; printf banner`,
	".bashrc":                  `case $- in *i*) PATH=/usr/bin:/bin; READ="${READ}bashrc,";; esac`,
	".zshenv":                  `skip_global_compinit=1; PATH=/usr/bin:/bin; export READ="${READ}zshenv,"`,
	".zprofile":                `PATH=/usr/bin:/bin; READ="${READ}zprofile,"; printf banner`,
	".zshrc":                   `PATH=/usr/bin:/bin; READ="${READ}zshrc,"`,
	".zlogin":                  `PATH=/usr/bin:/bin; READ="${READ}zlogin,"`,
	".config/fish/config.fish": `set -gx PATH /usr/bin /bin; set -gx READ config.fish,; printf banner`,
	// Without this folder fish starts a background job that fills it.
	".local/share/fish/generated_completions/none": "",
	".tcshrc": `set path = ( /usr/bin /bin ); setenv READ tcshrc,`,
	".login":  `set path = ( /usr/bin /bin ); setenv READ "${READ}login,"; printf banner`,
}

var readAtLogin = map[string]string{
	"dash": "profile,shinit,",
	"bash": "bash_profile,bashrc,",
	"zsh":  "zshenv,zprofile,zshrc,zlogin,",
	"fish": "config.fish,",
	"tcsh": "tcshrc,login,",
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o700))
	}
}

// newPane returns a home with the profiles, and a pane's environment. Its tmux prints a report.
func newPane(t *testing.T, files map[string]string, extra ...string) (home string, env []string) {
	t.Helper()
	home = t.TempDir()
	t.Setenv("HOME", home)
	bin := filepath.Join(home, "odd $ 'bin")
	writeFiles(t, home, profiles)
	writeFiles(t, home, files)
	writeFiles(t, bin, map[string]string{"tmux": "#!/bin/sh\n" + `echo "shim<$READ|$HOME|$*>"`})
	shells, err := NewShells(bin)
	require.NoError(t, err)
	// Should a hook fail, the real tmux finds no server here.
	base := []string{"HOME=" + home, "PWD=" + home, "PATH=/usr/bin:/bin", "TERM=dumb", "TMUX_TMPDIR=" + home, "SSH_CLIENT=::1 1 22"}
	for _, entry := range extra {
		base = append(base, strings.ReplaceAll(entry, "~", home))
	}
	return home, shells.Env(base)
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// loginPane starts the shell as a pane would, and returns a way to type a line and await an answer.
func loginPane(t *testing.T, shell string, env []string) func(line, want string) {
	t.Helper()
	path, argv, env, err := Command(nil, testrig.Tool(t, shell), env)
	require.NoError(t, err)
	cmd := &exec.Cmd{Path: path, Args: argv, Env: env}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	require.NoError(t, err)
	var seen transcript
	go func() { _, _ = io.Copy(&seen, terminal) }()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = terminal.Close()
	})
	return func(line, want string) {
		t.Helper()
		_, err := terminal.WriteString(line + "\n")
		require.NoError(t, err)
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Contains(c, seen.String(), want) }, 30*time.Second, 10*time.Millisecond)
		assert.NotRegexp(t, `(?i)not found|no such file|undefined|syntax`, seen.String())
	}
}

func TestShimIsFirstOnPathInLoginShells(t *testing.T) {
	for shell, read := range readAtLogin {
		t.Run(shell, func(t *testing.T) {
			home, env := newPane(t, nil)
			ask := loginPane(t, shell, env)
			ask("tmux ls", "shim<"+read+"|"+home+"|ls>")
			ask("sh -c 'tmux child'", "|child>")
			for name, text := range profiles {
				got, err := os.ReadFile(filepath.Join(home, name))
				require.NoError(t, err)
				assert.Equal(t, text+"\n", string(got), "no dotfile is edited")
			}
		})
	}
}

func TestShimIsFirstOnPathInShellsStartedFromAPrompt(t *testing.T) {
	for _, outer := range []string{"bash", "zsh", "fish"} {
		for _, inner := range []string{"bash", "zsh", "fish"} {
			if inner == "zsh" && outer != "zsh" {
				continue // only ZDOTDIR could reach it
			}
			t.Run(outer+"/"+inner, func(t *testing.T) {
				_, env := newPane(t, nil)
				ask, path := loginPane(t, outer, env), testrig.Tool(t, inner)
				ask(path+" -l -c 'tmux once'", "|once>")
				ask("tmux before; exec "+path+" -l", "|before>")
				ask("tmux again", "|again>")
			})
		}
	}
}

func TestShimIsFirstOnPathInShellsStartedByAProgram(t *testing.T) {
	for _, line := range []string{"bash -c", "bash -l -c", "bash -eu -c", "zsh -c", "zsh -l -c", "zsh -i -c", "zsh -l -i -c", "fish -c", "fish -l -c"} {
		t.Run(line, func(t *testing.T) {
			_, env := newPane(t, nil)
			words := strings.Fields(line)
			cmd := exec.Command(testrig.Tool(t, words[0]), append(words[1:], "tmux ls")...)
			cmd.Env = env
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			assert.Contains(t, string(out), "|ls>")
		})
	}
}

func TestOurZDOTDIRIsNotVisibleAtAPrompt(t *testing.T) {
	for shell := range readAtLogin {
		t.Run(shell, func(t *testing.T) {
			_, env := newPane(t, nil)
			ask := loginPane(t, shell, env)
			if shell == "zsh" {
				ask("zsh -l -c 'tmux nested'", "|nested>")
			}
			ask(`sh -c 'tmux ${ZDOTDIR-unset}'`, "|unset>")
		})
	}
}

func TestBashIsStillTheUsersLoginShell(t *testing.T) {
	_, env := newPane(t, map[string]string{".bashrc": `PROMPT_COMMAND='n=$((n+1));'`})
	ask := loginPane(t, "bash", env)
	ask(`shopt -qo posix || tmux "${HISTFILE##*/}" $((n>0)) "${ENV-none}"`, "|.bash_history 1 none>")
	ask("PATH=/usr/bin:/bin", "")
	ask("tmux reset", "|reset>")
}

func TestUsersOwnHooksStillRun(t *testing.T) {
	t.Run("BASH_ENV", func(t *testing.T) {
		_, env := newPane(t, map[string]string{"mine": "export READ=mine"}, "BASH_ENV=~/mine")
		loginPane(t, "dash", env)("bash -c 'tmux ls'", "shim<mine|")
	})
	t.Run("ZDOTDIR", func(t *testing.T) {
		home, env := newPane(t, map[string]string{"z/.zshrc": "PATH=/bin; export READ=z"}, "ZDOTDIR=~/z")
		loginPane(t, "zsh", env)("tmux $ZDOTDIR", "shim<z|"+home+"|"+home+"/z>")
	})
	t.Run("installers reach the real zshrc", func(t *testing.T) {
		home, env := newPane(t, nil)
		installer := exec.Command("/bin/sh", "-c", `echo added >> "${ZDOTDIR:-$HOME}/.zshrc"`)
		installer.Env = env
		require.NoError(t, installer.Run())
		text, err := os.ReadFile(filepath.Join(home, ".zshrc"))
		require.NoError(t, err)
		assert.Contains(t, string(text), "added")
	})
}

func TestEnvReplacesAnotherWorkspacesHooks(t *testing.T) {
	outer, inner := &Shells{bin: "/outer", hooked: true}, &Shells{bin: "/inner", hooked: true}
	base := []string{"PATH=/bin", "BASH_ENV=/mine", "ZDOTDIR=/z", "XDG_DATA_DIRS=/share"}
	assert.ElementsMatch(t, inner.Env(base), inner.Env(outer.Env(base)))
	assert.ElementsMatch(t, inner.Env(base), inner.Env(inner.Env(base)))
	assert.ElementsMatch(t, append(base, "SHLVL=1"), withoutHooks(inner.Env(base)))
}

func TestUnwritableFolderIsStillFirstOnPath(t *testing.T) {
	shells, err := NewShells("/dev/null/bin")
	require.ErrorContains(t, err, "will hide tethermux's tmux")
	assert.Equal(t, []string{"PATH=/dev/null/bin:/bin"}, shells.Env([]string{"PATH=/bin:/dev/null/bin"}))
}

func TestCommand(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"bash": "", "fish": "", "tool": ""})
	env := []string{"PATH=" + dir, "PWD=" + dir}
	for _, c := range []struct {
		command     []string
		shell, path string
		argv        []string
	}{
		{[]string{"a; b"}, dir + "/bash", dir + "/bash", []string{"bash", "-c", "a; b"}},
		{[]string{"a; b"}, dir + "/fish", "/bin/sh", []string{"sh", "-c", "a; b"}},
		{[]string{"a; b"}, "/missing/zsh", "/bin/sh", []string{"sh", "-c", "a; b"}},
		{[]string{"tool", "a; b"}, "", dir + "/tool", []string{"tool", "a; b"}},
		{[]string{"./tool", ""}, "", dir + "/tool", []string{"./tool", ""}},
		{nil, dir + "/fish", dir + "/fish", []string{"-fish"}},
	} {
		path, argv, _, err := Command(slices.Clone(c.command), c.shell, env)
		require.NoError(t, err)
		assert.Equal(t, c.path, path)
		assert.Equal(t, c.argv, argv)
	}
	_, _, _, err := Command([]string{"absent", "x"}, "", env)
	assert.EqualError(t, err, "absent: command not found")
}
