package transport

import (
	"io"
	"net"
	"os"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"tethermux/internal/near/transport/sshconfig"
)

// agentSocket is the path of the agent that logs in, or "".
func agentSocket(c *sshconfig.Config) string {
	if values := c.Values["identityagent"]; len(values) > 0 && values[0] != "SSH_AUTH_SOCK" {
		return socketPath(c, c.Get("identityagent"))
	}
	return os.Getenv("SSH_AUTH_SOCK")
}

// forwardedAgent is the path of the agent that the host may use, or "".
func forwardedAgent(c *sshconfig.Config) string {
	switch value := c.Get("forwardagent"); {
	case !c.On("forwardagent", false):
		return ""
	case strings.EqualFold(value, "yes") || strings.EqualFold(value, "true"):
		return agentSocket(c)
	default:
		return socketPath(c, value)
	}
}

func socketPath(c *sshconfig.Config, value string) string {
	if strings.HasPrefix(value, "$") {
		return os.ExpandEnv(value)
	}
	return c.Expand(value)
}

// serveAgent joins each channel that the host opens to the agent, until the connection ends.
func serveAgent(opens <-chan ssh.NewChannel, socket string) {
	var copies sync.WaitGroup
	defer copies.Wait()
	for open := range opens {
		agent, err := net.Dial("unix", socket)
		if err != nil {
			_ = open.Reject(ssh.ConnectionFailed, "no agent")
			continue
		}
		channel, requests, err := open.Accept()
		if err != nil {
			_ = agent.Close()
			continue
		}
		copies.Go(func() {
			ssh.DiscardRequests(requests) // It returns once the channel has closed.
			_ = agent.Close()
		})
		copies.Go(func() {
			_, _ = io.Copy(agent, channel)
			_ = agent.(*net.UnixConn).CloseWrite()
		})
		copies.Go(func() {
			_, _ = io.Copy(channel, agent)
			_ = channel.Close()
		})
	}
}
