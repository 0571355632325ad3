package claude

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandLaunchesTheLead(t *testing.T) {
	const secret = "sesame-0123456789"
	r := newRig(t)
	r.profile("CLAUDECODE=1 ANTHROPIC_API_KEY=k GH_TOKEN=t CLAUDE_CODE_TMUX_TRUECOLOR=0")
	r.configure(`[host."wan".agent]
		args = ["--model", "m"]
		env = { CLAUDE_CONFIG_DIR = "~/work", PLAIN = "` + secret + `" }
		unset_env = ["GH_TOKEN"]`)
	words := []string{"--resume", "id", "", "--", strings.Repeat("it's $long; ", 5000)}
	r.output(r.claude("--detach --no-api-key -C app", words...))

	assert.Equal(t, "--model\x00m\x00--teammate-mode\x00tmux\x00"+strings.Join(words, "\x00")+"\x00", r.recorded("args"))
	env := r.recorded("env")
	assert.Subset(t, strings.Split(env, "\n"), []string{
		"SIDE=far", "PWD=" + r.far.Home + "/app", "TMUX_PANE=%0", "CLAUDE_CONFIG_DIR=" + r.far.Home + "/work", "PLAIN=" + secret,
		"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1", "CLAUDE_CODE_TMUX_TRUECOLOR=0",
	})
	assert.NotRegexp(t, `(?m)^(CLAUDECODE|ANTHROPIC_API_KEY|GH_TOKEN)=`, env)

	for _, dir := range []string{r.home + "/.local", r.far.Home, r.far.TmpDir} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && path != r.far.Home+"/env" {
				text, _ := os.ReadFile(path)
				assert.False(t, strings.Contains(string(text), secret), "%s holds a value of [agent] env", path)
			}
			return err
		}))
	}
}

func TestCommandRunAgainReattaches(t *testing.T) {
	r := newRig(t)
	r.output(r.claude("--detach -C app"))
	pid := r.pid()

	again := r.claude("--viewer none -C app", "--resume", "id")
	shown, err := again.StdoutPipe()
	require.NoError(t, err)
	again.Stderr = again.Stdout
	require.NoError(t, again.Start())
	var text string
	for chunk := make([]byte, 4096); !strings.Contains(text, "ready on far") || !strings.Contains(text, "not used"); {
		n, err := shown.Read(chunk)
		require.NoError(t, err, "the lead's screen is shown, and the notice: %q", text)
		text += string(chunk[:n])
	}
	assert.Contains(t, text, "the words after -- were not used")
	assert.Equal(t, pid, r.pid())
}

func TestCommandThatCannotLaunchLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.write(r.far.Home+"/broken", "#!/no/such/interpreter\n")
	require.NoError(t, os.Chmod(r.far.Home+"/app/README", 0o600))
	for name, test := range map[string]struct{ flags, program, want string }{
		"no program":     {"--viewer none", "no-such-claude", "no-such-claude"},
		"no directory":   {"--detach -C nowhere", "claude", "nowhere: no such directory"},
		"not executable": {"--headless", "~/app/README", "not executable"},
		"no interpreter": {"--viewer none", "~/broken", "broken"},
		"on pipes":       {"--headless", "~/broken", "broken"},
	} {
		t.Run(name, func(t *testing.T) {
			r.configure("[agent]\nprogram = '" + test.program + "'")
			cmd := r.claude(test.flags)
			var stderr strings.Builder
			cmd.Stderr = &stderr
			stdout, err := cmd.Output()
			assert.Error(t, err)
			assert.Empty(t, string(stdout))
			assert.Contains(t, stderr.String(), test.want)
			assert.NotContains(t, r.output(r.command("ls", "--json")), `"team"`)
			sockets, _ := filepath.Glob(r.far.TmpDir + "/*/*/d-*")
			assert.Empty(t, sockets)
		})
	}
}
