package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/sshconfig"
	"tethermux/internal/shared/fault"
)

// maxHops stops a ProxyJump that leads back to itself.
const maxHops = 8

// hop is one host on the way, or the last.
type hop struct {
	*sshconfig.Config
	label string // how errors name it; empty for the last
}

// openBuiltin connects with x/crypto/ssh. Unless it is the only client, it leaves to ssh what ssh does better.
func (a *attempt) openBuiltin(ctx context.Context, program string, c *sshconfig.Config, onlyClient bool) (pipe, error) {
	a.route.Transport = string(Builtin)
	hops, err := a.hopsTo(ctx, program, hop{Config: c}, 0)
	if err != nil {
		return nil, err
	}
	for _, h := range hops {
		if err := checkSupported(h.Config, onlyClient); err != nil {
			return nil, err
		}
	}
	questions := a.newQuestions()
	var logins []*login
	for _, h := range hops {
		l := a.newLogin(h.Config, questions, onlyClient)
		defer l.close()
		logins = append(logins, l)
		if !a.first || onlyClient {
			continue
		}
		// This is decided before connecting, since sshd holds a login that is given up against the address.
		l.loadKeys(ctx)
		if l.usableKeys == 0 || l.personKeys > 0 {
			return nil, needsOpenSSH{errKeysUnattended, "a key needs a passphrase or a touch, or there is none"}
		}
	}
	a.watchdog.allow(connectTimeout(hops[0].Config))
	base, err := a.dialFirst(ctx, hops[0].Config)
	if err != nil {
		return nil, hops[0].wrap(err)
	}
	// Every later hop runs inside this connection, so closing it ends them all, at once.
	defer context.AfterFunc(ctx, func() { _ = base.Close() })()
	var client *ssh.Client
	for i, h := range hops {
		conn := base
		if client != nil {
			a.watchdog.allow(connectTimeout(h.Config))
			conn, err = client.DialContext(ctx, "tcp", h.Address())
			if err != nil {
				err = fault.New("check that the jump host allows forwarding and can reach that address",
					"the jump host cannot connect to %s: %s", h.Address(), failure.Quote(err.Error()))
				break
			}
		}
		client, err = logins[i].run(ctx, conn)
		if err != nil {
			err = h.wrap(err)
			break
		}
	}
	if err != nil {
		_ = base.Close()
		return nil, err
	}
	return a.startShell(client, base, c)
}

func (h hop) wrap(err error) error {
	if h.label == "" {
		return err
	}
	return fmt.Errorf("jump host %s: %w", h.label, err)
}

// hopsTo lists the hosts to pass through, and then last. As in ssh, only the first jump host may
// have a proxy of its own.
func (a *attempt) hopsTo(ctx context.Context, program string, last hop, depth int) ([]hop, error) {
	jumps := last.Get("proxyjump")
	if jumps == "" {
		return []hop{last}, nil
	}
	if depth == maxHops {
		return nil, failure.Permanent("give the jump host `ProxyJump none`", "ProxyJump goes round in a loop")
	}
	var hops []hop
	for i, jump := range strings.Split(jumps, ",") {
		target := Target{Kind: SSH, Dest: jump, ConfigFile: a.target.ConfigFile}
		dest := parseDest(jump)
		if host, port, err := net.SplitHostPort(dest.host); err == nil {
			target.Dest = host
			target.User = dest.user
			target.Options = []string{"Port=" + port}
		} else if strings.HasPrefix(dest.host, "[") {
			target.Dest = strings.Trim(dest.host, "[]")
			target.User = dest.user
		}
		if i > 0 {
			target.Options = append(target.Options, "ProxyCommand=none")
		}
		c, err := resolveWith(ctx, program, target, nil)
		if err != nil {
			return nil, err
		}
		delete(c.Values, "forwardagent")
		leading, err := a.hopsTo(ctx, program, hop{c, jump}, depth+1)
		if err != nil {
			return nil, err
		}
		hops = append(hops, leading...)
	}
	return append(hops, last), nil
}

func (a *attempt) dialFirst(ctx context.Context, c *sshconfig.Config) (net.Conn, error) {
	if command := c.Get("proxycommand"); command != "" {
		a.watchdog.allow(personTimeout)
		command, log := a.watchCommand(command)
		cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+c.Tokens(command))
		a.serveAskpass(ctx, cmd)
		proxy, err := startChild(cmd, log, nil)
		if err != nil {
			return nil, fault.New("check $SHELL", "cannot run the ProxyCommand: %w", err)
		}
		return proxy, nil
	}
	network := "tcp" + map[string]string{"inet": "4", "inet6": "6"}[c.Get("addressfamily")]
	// The probes tell a network that has gone from a host that waits for a phone.
	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 3 * time.Second, Count: 4}}
	conn, err := dialer.DialContext(ctx, network, c.Address())
	if err == nil {
		conn = quickAck(conn)
		return bufferedConn{conn, bufio.NewReaderSize(conn, 128<<10)}, nil
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		// Without cgo, Go does not see names that come from NSS modules such as mDNS.
		return nil, needsOpenSSH{fault.New(hintUnreachable, "cannot resolve %s: %s", dns.Name, dns.Err), "only ssh resolves the name"}
	}
	return nil, unreachable("cannot connect to " + c.Address() + ": " + failure.Reason(err.Error()))
}

// bufferedConn reads several full packets at once. The library's own buffer needs two reads for each.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// trackedConn is a connection that knows whether it has failed. x/crypto/ssh does not tell one
// that was cut during the login from a login that was refused.
type trackedConn struct {
	net.Conn
	broken atomic.Bool
}

func (w *trackedConn) note(n int, err error) (int, error) {
	if err != nil && !errors.Is(err, net.ErrClosed) {
		w.broken.Store(true)
	}
	return n, err
}

func (w *trackedConn) Read(p []byte) (int, error)  { return w.note(w.Conn.Read(p)) }
func (w *trackedConn) Write(p []byte) (int, error) { return w.note(w.Conn.Write(p)) }

// execChannel is a pipe over an exec channel.
type execChannel struct {
	ssh.Channel
	base    net.Conn
	stderr  *failure.Tail
	ran     *atomic.Bool // the far command has exited
	serving sync.WaitGroup
}

func (a *attempt) startShell(client *ssh.Client, base net.Conn, c *sshconfig.Config) (pipe, error) {
	channel, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		_ = base.Close()
		return nil, fault.New("check that ssh gives you a shell there", "the host opened no session: %s", failure.Quote(err.Error()))
	}
	s := &execChannel{Channel: channel, base: base, stderr: a.stderr, ran: &a.commandEnded}
	s.serving.Go(func() { _, _ = io.Copy(a.stderr, channel.Stderr()) })
	s.serving.Go(func() {
		for request := range requests {
			if strings.HasPrefix(request.Type, "exit-") {
				s.ran.Store(true)
			}
			_ = request.Reply(false, nil)
		}
	})
	// None of these waits for its reply, so together they cost no round trip. A failure shows in the first read.
	if socket := forwardedAgent(c); socket != "" {
		opens := client.HandleChannelOpen("auth-agent@openssh.com")
		s.serving.Go(func() { serveAgent(opens, socket) })
		_, _ = channel.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
	for _, pair := range sentEnvironment(c) {
		name, value, _ := strings.Cut(pair, "=")
		_, _ = channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	_, _ = channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{a.bootstrap.Command(a.ahead())}))
	return s, nil
}

func sentEnvironment(c *sshconfig.Config) []string {
	var pairs []string
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if slices.ContainsFunc(c.Values["sendenv"], func(pattern string) bool { return sshconfig.Wildcard(pattern, name) }) {
			pairs = append(pairs, pair)
		}
	}
	return append(pairs, c.Values["setenv"]...)
}

// Close sends no disconnect message, which could block behind a write on a frozen network.
func (s *execChannel) Close() error {
	_ = s.base.Close()
	s.serving.Wait()
	return nil
}

func (s *execChannel) exitError() error {
	// The end of the output comes before standard error's and the exit status.
	hangUp := time.AfterFunc(time.Second, func() { _ = s.base.Close() })
	defer hangUp.Stop()
	s.serving.Wait()
	if s.ran.Load() {
		return noShell(s.stderr)
	}
	return unreachable("the connection was lost after the login")
}
