package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/shared/environ"
)

// ClaudeAPIKey is the variable that has Claude Code use the API, and not the user's subscription.
const ClaudeAPIKey = "ANTHROPIC_API_KEY"

// ClaudeDefaults returns the variables that a lead gets unless the user has set them.
func ClaudeDefaults() []string {
	return []string{"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1", "CLAUDE_CODE_TMUX_TRUECOLOR=1", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1"}
}

// ClaudeFolders returns patterns for the folders that Claude Code is installed in, which a login's PATH may lack.
func ClaudeFolders() []string {
	return []string{
		"~/.local/bin", "~/.claude/local", "~/.npm-global/bin", "~/.bun/bin", "~/.volta/bin",
		"~/.local/share/pnpm", "~/Library/pnpm", "~/.nvm/versions/node/*/bin",
		"~/.local/share/fnm/node-versions/*/installation/bin", "~/.local/share/mise/shims", "~/.asdf/shims", "~/bin",
		"/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin",
	}
}

// Scrub returns env without the variables that describe one Claude Code process, and would
// make another take itself for that one's child. They go by name: others with the same prefix
// hold the user's configuration and login. Settings that Claude Code forces on its own
// commands get back the value that they have in workspace.
func Scrub(env, workspace []string) []string {
	changes := []string{
		"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "AI_AGENT",
		"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
		"CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		"CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
	}
	insideClaude := environ.Get(env, "CLAUDECODE") != "" || environ.Get(env, "CLAUDE_CODE_ENTRYPOINT") != ""
	for _, forced := range []string{"GIT_EDITOR=true", "COREPACK_ENABLE_AUTO_PIN=0", "NoDefaultCurrentDirectoryInExePath=1"} {
		if !insideClaude || !slices.Contains(env, forced) {
			continue
		}
		change, _, _ := strings.Cut(forced, "=")
		if own, set := environ.Lookup(workspace, change); set {
			change += "=" + own
		}
		changes = append(changes, change)
	}
	return environ.Merge(env, changes)
}

// signInVariables each give Claude Code a credential, or a provider that has its own.
var signInVariables = [...]string{
	ClaudeAPIKey, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

// claudeFile holds the keys that matter here from any of Claude Code's files.
type claudeFile struct {
	OAuth  json.RawMessage            `json:"claudeAiOauth"`
	APIKey string                     `json:"primaryApiKey"`
	Helper string                     `json:"apiKeyHelper"`
	Env    map[string]json.RawMessage `json:"env"`
}

// ClaudeSignIn names where Claude Code would get its credential. It does not try that credential.
func ClaudeSignIn(env []string, readFile func(path string) ([]byte, error)) string {
	for _, name := range signInVariables {
		if environ.Get(env, name) != "" {
			return "$" + name
		}
	}
	home := environ.Get(env, "HOME")
	custom := environ.Get(env, "CLAUDE_CONFIG_DIR")
	dir := cmp.Or(custom, filepath.Join(home, ".claude"))
	for _, path := range []string{
		dir + "/.credentials.json", dir + "/settings.json", cmp.Or(custom, home) + "/.claude.json",
		"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json",
	} {
		var file claudeFile
		text, _ := readFile(path)
		_ = json.Unmarshal(text, &file) // what cannot be read signs nobody in
		found := len(file.OAuth) > len("null") || file.APIKey != "" || file.Helper != ""
		for _, name := range signInVariables {
			found = found || len(file.Env[name]) > len(`""`)
		}
		if found {
			return path
		}
	}
	return ""
}
