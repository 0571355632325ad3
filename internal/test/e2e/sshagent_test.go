package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// The profiles with which people keep an agent under tmux.
func TestForwardedAgentFollowsEachAttach(t *testing.T) {
	for name, profile := range map[string]string{
		"none":              "",
		"relinks each time": `[ ! -S "$SSH_AUTH_SOCK" ] || [ "$SSH_AUTH_SOCK" = ~/.agent ] || ln -sf "$SSH_AUTH_SOCK" ~/.agent; export SSH_AUTH_SOCK=~/.agent`,
		"relinks when dead": `[ -S ~/.agent ] || [ ! -S "$SSH_AUTH_SOCK" ] || ln -sf "$SSH_AUTH_SOCK" ~/.agent; export SSH_AUTH_SOCK=~/.agent`,
	} {
		for _, first := range []string{"ForwardAgent yes", "ForwardAgent no"} {
			t.Run(name+", first "+first, func(t *testing.T) {
				r := newRig(t)
				r.far = testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"AllowAgentForwarding yes"}})
				require.NoError(t, os.WriteFile(r.far.Home+"/.profile", []byte(profile+"\n"), 0o600))
				socket := r.home + "/agent"
				agent := exec.Command(testrig.Tool(t, "ssh-agent"), "-D", "-a", socket)
				require.NoError(t, agent.Start())
				t.Cleanup(func() {
					_ = agent.Process.Kill()
					_ = agent.Wait()
				})
				r.until("the agent has the key", func() bool {
					return r.run([]string{"SSH_AUTH_SOCK=" + socket}, "", "ssh-add", r.far.Key).status == 0
				})
				r.far.Configure(t, first, "IdentityAgent "+socket)
				w := r.open("w", "box")
				assert.Equal(t, first == "ForwardAgent yes", w.run(w.farEnv, "", "ssh-add", "-l").status == 0)
				w.detach()
				r.far.Configure(t, "ForwardAgent yes", "IdentityAgent "+socket)
				w.attach()
				w.showing("lead is far")
				w.ok(w.cli(w.ssh("w", "box", "--detach")...)) // finds it running, and leaves
				w.ok(w.run(w.farEnv, "", "ssh-add", "-l"))
				w.ok(w.run(w.farEnv, "", "sh", "-c", ". ~/.profile; ssh-add -l"))
			})
		}
	}
}
