package connect

import (
	"os"
	"path/filepath"
	"strconv"

	"tethermux/internal/far/places"
	"tethermux/internal/shared/environ"
)

const agentVariable = "SSH_AUTH_SOCK"

// withAgentPath gives the lead the workspace's fixed agent path, which each attach points at its own
// agent. It does so with no agent too, since a later attach may bring one. A running agent that the
// profile chose is left alone, and so is its choice to have none.
func withAgentPath(env []string, socket string) []string {
	fixed := places.Agent(socket)
	chosen := environ.Get(env, agentVariable)
	login := os.Getenv(agentVariable)
	chosenInfo, chosenErr := os.Stat(chosen)
	loginInfo, _ := os.Stat(login)
	switch {
	case chosenErr == nil && os.SameFile(chosenInfo, loginInfo):
		if !forwardAgent(socket) {
			return env
		}
		// Profiles keep a symlink to the login's socket, which goes with this connection. Shells in panes name it again.
		if target, _ := os.Readlink(chosen); target != "" && target == login && os.Getenv("SSH_CONNECTION") != "" {
			replaceSymlink(fixed, chosen)
		}
	case chosenErr == nil, loginInfo != nil:
		return env
	case chosen != "" && !replaceSymlink(chosen, fixed): // an agent may start there later
		return env
	}
	return environ.Merge(env, []string{agentVariable + "=" + fixed})
}

// forwardAgent points the workspace's fixed agent path at this connection's agent, if it has one.
func forwardAgent(socket string) bool {
	// The profile's own symlink may lead back to the fixed path.
	agent, err := filepath.EvalSymlinks(os.Getenv(agentVariable))
	return err == nil && filepath.IsAbs(agent) && replaceSymlink(agent, places.Agent(socket))
}

func replaceSymlink(target, path string) bool {
	next := path + "." + strconv.Itoa(os.Getpid())
	return os.Symlink(target, next) == nil && os.Rename(next, path) == nil
}
