package login

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
)

func install(t *testing.T, path string, mode os.FileMode) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, nil, mode))
	return path
}

func TestClaudeEnvironment(t *testing.T) {
	home := t.TempDir()
	program := install(t, home+"/tools/claude", 0o700)
	lead, err := Resolve(launch.Claude(launch.ClaudeOptions{
		Dir: "~/tools", NoAPIKey: true, UnsetEnv: []string{"GH_TOKEN", "PINNED"},
		Env: []string{"PINNED=~/.config/work", "ANTHROPIC_API_KEY=configured"},
	}), []string{
		"HOME=" + home, "PATH=" + home + "/tools", "ANTHROPIC_API_KEY=k", "GH_TOKEN=g", "PINNED=old", "CLAUDECODE=1",
		"CLAUDE_CODE_CHILD_SESSION=1", "CLAUDE_CODE_OAUTH_TOKEN=o", "CLAUDE_CODE_TMUX_TRUECOLOR=0",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{program, "--teammate-mode", "tmux"}, lead.Argv)
	assert.Equal(t, home+"/tools", lead.Dir)
	assert.ElementsMatch(t, []string{
		"HOME=" + home, "PATH=" + home + "/tools", "PWD=" + home + "/tools", "PINNED=" + home + "/.config/work",
		"CLAUDE_CODE_OAUTH_TOKEN=o", "CLAUDE_CODE_TMUX_TRUECOLOR=0", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1",
		"CLAUDE_CODE_ENABLE_TODO_TOOLS=1",
	}, lead.Env)
}

func TestClaudeIsFoundOffPath(t *testing.T) {
	home := filepath.Join(t.TempDir(), "[odd]")
	program := install(t, home+"/.nvm/versions/node/v22/bin/claude", 0o700)
	lead, err := Resolve(launch.Claude(launch.ClaudeOptions{}), []string{"HOME=" + home, "PATH=/none"})
	require.NoError(t, err)
	assert.Equal(t, program, lead.Argv[0])
	assert.Equal(t, "/none:"+filepath.Dir(program), environ.Get(lead.Env, "PATH"))
}

func TestLaunchesThatCannotRunSayWhy(t *testing.T) {
	home := t.TempDir()
	install(t, home+"/bin/plain", 0o600)
	for want, spec := range map[string]launch.Spec{
		"absent: command not found":          {Program: "absent"},
		home + "/bin/plain: not executable":  {Program: "plain"},
		home + "/gone: no such file":         {Program: "~/gone"},
		"./bin: is a directory":              {Program: "./bin"},
		home + "/nowhere: no such directory": {Dir: "nowhere"},
		home + "/bin/plain: not a directory": {Dir: "bin/plain"},
	} {
		_, err := Resolve(spec, []string{"HOME=" + home, "PATH=" + home + "/bin"})
		require.ErrorContains(t, err, want)
		assert.NotEmpty(t, fault.Hint(err))
	}
}

func TestTildeThatTheNearShellExpanded(t *testing.T) {
	home, near := t.TempDir(), t.TempDir()
	for _, dir := range []string{home + "/far", home + "/both", near + "/both"} {
		require.NoError(t, os.Mkdir(dir, 0o700))
	}
	for dir, want := range map[string]string{near + "/far": home + "/far", near + "/both": near + "/both"} {
		lead, err := Resolve(launch.Spec{Dir: dir, NearHome: near}, []string{"HOME=" + home})
		require.NoError(t, err)
		assert.Equal(t, want, lead.Dir)
	}
	_, err := Resolve(launch.Spec{Dir: near + "far", NearHome: near}, []string{"HOME=" + home})
	assert.ErrorContains(t, err, near+"far: no such directory")
}

func TestLoginShellStartsAtTheRootWithoutAHome(t *testing.T) {
	lead, err := Resolve(launch.Spec{}, []string{"HOME=/no/such/home"})
	require.NoError(t, err)
	assert.Equal(t, "/", lead.Dir)
	assert.Empty(t, lead.Argv)
}
