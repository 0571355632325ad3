//go:build claude

package mockapi

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// startOther starts Codex, Gemini CLI or opencode, set up to ask before a command and to reach only the mock.
func (m *machine) startOther(name string) {
	folder := os.Getenv("TETHERMUX_TEST_AGENTS")
	require.NotEmpty(m, folder, "run this with `make test-agents`")
	api := httptest.NewServer(Others())
	m.Cleanup(func() { api.CloseClientConnections(); api.Close() })
	for file, text := range map[string]string{
		".codex/config.toml": fmt.Sprintf(`model = "mock"
			model_provider = "mock"
			approval_policy = "on-request"
			sandbox_mode = "read-only"
			check_for_update_on_startup = false
			model_providers.mock = { name = "mock", base_url = "%s/v1", wire_api = "responses" }
			projects."%s/project".trust_level = "trusted"`, api.URL, m.home),
		".gemini/settings.json": `{"security":{"auth":{"selectedType":"gemini-api-key"},"folderTrust":{"enabled":false}},"model":{"name":"gemini-2.5-pro"},
			"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false},"privacy":{"usageStatisticsEnabled":false}}`,
		".config/opencode/opencode.json": `{"model":"mock/mock","autoupdate":false,"permission":{"bash":"ask"},"provider":{"mock":
			{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"` + api.URL + `/v1","apiKey":"dummy"},"models":{"mock":{}}}}}`,
	} {
		require.NoError(m, os.MkdirAll(filepath.Dir(filepath.Join(m.home, file)), 0o700))
		require.NoError(m, os.WriteFile(filepath.Join(m.home, file), []byte(text), 0o600))
	}
	argv := []string{
		m.binary, "local", "--name", "team", "--detach", "-C", m.home + "/project", "--", "env",
		"PATH=/usr/bin:/bin:" + filepath.Dir(testrig.Tool(m, "node")), "HTTPS_PROXY=" + api.URL, "NO_PROXY=127.0.0.1",
		"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=" + api.URL, "OPENCODE_DISABLE_MODELS_FETCH=1", filepath.Join(folder, name),
	}
	if name == "codex" {
		argv = append(argv, "--no-daemon") // or its server would outlive the test
	}
	m.startDetached(argv...)
	m.do("wait", "lead", "--until", "idle", "--timeout", "90s")
}

func TestOtherAgents(t *testing.T) {
	for _, name := range []string{"codex", "gemini", "opencode"} {
		t.Run(name, func(t *testing.T) {
			m := newMachineWithClaude(t, "bash", testrig.Tool(t, "false")) // These agents need no Claude Code.
			m.startOther(name)
			assert.Equal(t, "done", m.turn("mock:chat"))
			m.capture(name + "-idle")

			require.Equal(t, "blocked", m.turn("mock:shell touch refused"))
			prompt := m.promptOf("lead")
			assert.Equal(t, "touch refused", prompt.Input)
			m.capture(name + "-shell")
			_, err := m.try("send", "lead", "this must allow nothing")
			assert.Error(t, err)
			m.do("answer", prompt.ID, "no")
			m.settle()

			m.resize(55, 8)
			long := "touch" + strings.Repeat(" some-name", 20) + " allowed"
			require.Equal(t, "blocked", m.turn("mock:shell "+long))
			prompt = m.promptOf("lead")
			assert.Equal(t, long, prompt.Input)
			m.do("answer", prompt.ID, "yes")
			m.settle()
			assert.Equal(t, []bool{false, true}, []bool{m.has("refused"), m.has("allowed")})

			m.resize(80, 40)
			m.tmux("send-keys", "-t", "%0", "-l", "half a thought")
			m.awaitScreen("half a thought")
			m.capture(name + "-draft")
			out, err := m.try("send", "lead", "mock:chat")
			assert.Error(t, err)
			assert.Contains(t, out, "draft")
		})
	}
}
