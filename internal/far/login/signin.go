package login

import (
	"os"
	"runtime"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

func checkSignIn(env []string) wire.Check {
	return signInCheck(agent.ClaudeSignIn(env, os.ReadFile), runtime.GOOS, os.Getenv("SSH_CONNECTION") != "")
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
