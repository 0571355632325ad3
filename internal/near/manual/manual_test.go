package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// user has a home of its own, and the real command on PATH.
type user struct {
	t            *testing.T
	home, binary string
	sockets      string
}

func newUser(t *testing.T) user {
	u := user{t: t, home: t.TempDir(), binary: testrig.Binary(t), sockets: testrig.ShortDir(t)}
	require.NoError(t, os.Mkdir(filepath.Join(u.home, "bin"), 0o700))
	require.NoError(t, os.Symlink(u.binary, filepath.Join(u.home, "bin", "tethermux")))
	return u
}

func (u user) write(name, text string) {
	path := filepath.Join(u.home, name)
	require.NoError(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u.t, os.WriteFile(path, []byte(text), 0o600))
}

func (u user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Dir = u.home
	cmd.Env = []string{
		"HOME=" + u.home, "PATH=" + u.home + "/bin:/usr/bin:/bin", "TETHERMUX_TMPDIR=" + u.sockets, "TERM=xterm", "MANWIDTH=80",
	}
	return cmd
}

// run returns the output of a program that must succeed with nothing on stderr.
func (u user) run(program string, args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := u.command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(u.t, err, stderr.String())
	require.Empty(u.t, stderr.String())
	return string(out)
}

// rendered returns the page as man shows it, without bold and underline.
func (u user) rendered() string {
	man := testrig.Tool(u.t, "man")
	u.write("tethermux.1", u.run(u.binary, "man"))
	return regexp.MustCompile(".\b|\x1b\\[[0-9;]*m").ReplaceAllString(u.run(man, "./tethermux.1"), "")
}

func TestThePageHasEveryCommandAndFlagOfTheHelp(t *testing.T) {
	u := newUser(t)
	page := u.rendered()
	assert.Equal(t, []string{"NAME", "SYNOPSIS", "DESCRIPTION", "COMMANDS", "KEYS", "EXIT STATUS", "FILES"},
		regexp.MustCompile(`(?m)^[A-Z][A-Z ]+$`).FindAllString(page, -1))
	assert.NotContains(t, page, `\`)

	_, commands, _ := strings.Cut(page, "\nCOMMANDS")
	var names []string
	for _, section := range strings.Split(commands, "\n   tethermux ")[1:] {
		name := strings.Fields(section)[0]
		names = append(names, name)
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(u.run(u.binary, name, "--help"), -1) {
			if flag[1] != "--help" && flag[1] != "--version" {
				assert.Contains(t, section, flag[1], name)
			}
		}
	}
	assert.Subset(t, names, []string{"claude", "ssh", "local", "via", "attach", "ls", "kill", "audit", "doctor", "completion"})
	assert.NotContains(t, names, "man")
}

func TestThePageIsValidRoff(t *testing.T) {
	u := newUser(t)
	u.write("tethermux.1", u.run(u.binary, "man"))
	assert.Empty(t, u.run(testrig.Tool(t, "groff"), "-man", "-Tutf8", "-ww", "-z", "tethermux.1"))
}

func TestThePageKeepsEachExampleOnItsLine(t *testing.T) {
	assert.Regexp(t, `(?m)^ +tethermux ssh devbox +a shell whose tmux opens panes here$`, newUser(t).rendered())
}
