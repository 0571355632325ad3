package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
)

func TestClaudeArguments(t *testing.T) {
	const stream = "--input-format stream-json --output-format stream-json"
	words := strings.Fields
	for want, o := range map[string]ClaudeOptions{
		"--teammate-mode tmux":                             {},
		"--teammate-mode tmux --resume ID":                 {Args: words("--resume ID")},
		"--teammate-mode=auto":                             {Args: words("--teammate-mode=auto")},
		"--teammate-mode in-process hi":                    {ConfigArgs: words("--teammate-mode in-process"), Args: words("hi")},
		"--teammate-mode tmux -- --teammate-mode":          {Args: words("-- --teammate-mode")},
		"--mcp-config m --teammate-mode tmux hi":           {ConfigArgs: words("--mcp-config m"), Args: words("hi")},
		"attach ID":                                        {ConfigArgs: words("--model m"), Args: words("attach ID")},
		"-p " + stream + " --verbose --teammate-mode tmux": {Headless: true},
		stream + " --teammate-mode tmux --print --verbose": {Headless: true, Args: words("--print --verbose")},
	} {
		assert.Equal(t, words(want), Claude(o).Args)
	}
}

func install(t *testing.T, path string, mode os.FileMode) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, nil, mode))
	return path
}

func TestClaudeEnvironment(t *testing.T) {
	home := t.TempDir()
	program := install(t, home+"/tools/claude", 0o700)
	launch, err := Claude(ClaudeOptions{
		Dir: "~/tools", NoAPIKey: true, UnsetEnv: []string{"GH_TOKEN", "PINNED"},
		Env: []string{"PINNED=~/.config/work", "ANTHROPIC_API_KEY=configured"},
	}).Resolve([]string{
		"HOME=" + home, "PATH=" + home + "/tools", "ANTHROPIC_API_KEY=k", "GH_TOKEN=g", "PINNED=old", "CLAUDECODE=1",
		"CLAUDE_CODE_CHILD_SESSION=1", "CLAUDE_CODE_OAUTH_TOKEN=o", "CLAUDE_CODE_TMUX_TRUECOLOR=0",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{program, "--teammate-mode", "tmux"}, launch.Argv)
	assert.Equal(t, home+"/tools", launch.Dir)
	assert.ElementsMatch(t, []string{
		"HOME=" + home, "PATH=" + home + "/tools", "PWD=" + home + "/tools", "PINNED=" + home + "/.config/work",
		"CLAUDE_CODE_OAUTH_TOKEN=o", "CLAUDE_CODE_TMUX_TRUECOLOR=0", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1",
	}, launch.Env)
}

func TestClaudeIsFoundOffPath(t *testing.T) {
	home := filepath.Join(t.TempDir(), "[odd]")
	program := install(t, home+"/.nvm/versions/node/v22/bin/claude", 0o700)
	launch, err := Claude(ClaudeOptions{}).Resolve([]string{"HOME=" + home, "PATH=/none"})
	require.NoError(t, err)
	assert.Equal(t, program, launch.Argv[0])
	assert.Equal(t, "/none:"+filepath.Dir(program), environ.Get(launch.Env, "PATH"))
}

func TestLaunchesThatCannotRunSayWhy(t *testing.T) {
	home := t.TempDir()
	install(t, home+"/bin/plain", 0o600)
	for want, spec := range map[string]Spec{
		"absent: command not found":          {Program: "absent"},
		home + "/bin/plain: not executable":  {Program: "plain"},
		home + "/gone: no such file":         {Program: "~/gone"},
		"./bin: is a directory":              {Program: "./bin"},
		home + "/nowhere: no such directory": {Dir: "nowhere"},
		home + "/bin/plain: not a directory": {Dir: "bin/plain"},
	} {
		_, err := spec.Resolve([]string{"HOME=" + home, "PATH=" + home + "/bin"})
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
		launch, err := Spec{Dir: dir, NearHome: near}.Resolve([]string{"HOME=" + home})
		require.NoError(t, err)
		assert.Equal(t, want, launch.Dir)
	}
	_, err := Spec{Dir: near + "far", NearHome: near}.Resolve([]string{"HOME=" + home})
	assert.ErrorContains(t, err, near+"far: no such directory")
}

func TestLoginShellStartsAtTheRootWithoutAHome(t *testing.T) {
	launch, err := Spec{}.Resolve([]string{"HOME=/no/such/home"})
	require.NoError(t, err)
	assert.Equal(t, "/", launch.Dir)
	assert.Empty(t, launch.Argv)
}
