package transport

import (
	"io"
	"net"
	"os"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// agentSocket is the path of the agent that logs in, or "".
func agentSocket(c *config) string {
	if values := c.values["identityagent"]; len(values) > 0 && values[0] != "SSH_AUTH_SOCK" {
		return socketPath(c, c.get("identityagent"))
	}
	return os.Getenv("SSH_AUTH_SOCK")
}

// forwardedAgent is the path of the agent that the host may use, or "".
func forwardedAgent(c *config) string {
	switch value := c.get("forwardagent"); {
	case !c.on("forwardagent", false):
		return ""
	case strings.EqualFold(value, "yes") || strings.EqualFold(value, "true"):
		return agentSocket(c)
	default:
		return socketPath(c, value)
	}
}

func socketPath(c *config, value string) string {
	if strings.HasPrefix(value, "$") {
		return os.ExpandEnv(value)
	}
	return c.expand(value)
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
			ssh.DiscardRequests(requests) // returns once the channel has closed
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
