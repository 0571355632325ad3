package login

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// signInVariables each give Claude Code a credential, or a provider that has its own.
var signInVariables = [...]string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

// claudeFile holds the keys that matter here from any of Claude Code's files.
type claudeFile struct {
	OAuth  json.RawMessage            `json:"claudeAiOauth"`
	APIKey string                     `json:"primaryApiKey"`
	Helper string                     `json:"apiKeyHelper"`
	Env    map[string]json.RawMessage `json:"env"`
}

// findSignIn names where Claude Code would get its credential. It does not try that credential.
func findSignIn(env []string) string {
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
		text, _ := os.ReadFile(path)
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

func checkSignIn(env []string) wire.Check {
	return signInCheck(findSignIn(env), runtime.GOOS, os.Getenv("SSH_CONNECTION") != "")
}

func signInCheck(source, goos string, overSSH bool) wire.Check {
	const name = "sign-in"
	const fix = "type /login in Claude Code's pane, or set CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`"
	switch {
	case source != "":
		return passed(name, "Claude Code has a credential in %s", source)
	case goos != "darwin":
		return problem(name, wire.CheckWarn, fault.New(fix, "Claude Code is not signed in"))
	case overSSH:
		return problem(name, wire.CheckWarn, fault.New(fix, "Claude Code is not signed in: an ssh login cannot read the keychain"))
	}
	return passed(name, "not checked, as Claude Code keeps it in the keychain")
}
