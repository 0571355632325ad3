package transport

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

func TestConfigCannotAlterThePipe(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{
			Server: []string{"AcceptEnv COLOUR"},
			Client: []string{
				"RequestTTY force", "RemoteCommand exit 9", "SessionType none", "StdinNull yes", "LogLevel QUIET",
				"RemoteForward 0 127.0.0.1:1", "ExitOnForwardFailure yes", "SetEnv COLOUR=\"sky blue\"",
			},
		})
		d := NewDialer(sshTarget(t, s, "box", transport), nil)
		assert.Equal(t, "far sky blue", far(t, dial(t, d), "echo $SIDE $COLOUR"))
		assert.Equal(t, string(transport), d.Route().Transport)
		assert.Contains(t, d.Route().Dir, s.Home)
	})
}

func TestLoginShellsAndBanners(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish", "tcsh", "dash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			login := writeFile(t, t.TempDir()+"/login", `#!/bin/sh
echo 'Authorized use only'; echo tethermux-link-ready; head -c 100000 /dev/zero; echo warning >&2
exec `+testrig.Tool(t, shell)+` -c "$SSH_ORIGINAL_COMMAND"`)
			s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"ForceCommand " + login, "Banner " + login}})
			d := NewDialer(sshTarget(t, s, "box", Builtin), nil)
			assert.True(t, reaches(t, d).Uploaded)
			assert.Equal(t, "early", far(t, dial(t, d), "echo ${2:+early}"), "the command line starts a binary that is in place")
			assert.False(t, d.Route().Uploaded)
		})
	}
}

func TestAHostThatForcesAShellIsReached(t *testing.T) {
	t.Parallel()
	s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"ForceCommand exec sh"}})
	d := NewDialer(sshTarget(t, s, "box", Builtin), nil)
	assert.True(t, reaches(t, d).Uploaded)
	assert.False(t, reaches(t, d).Uploaded)
}

func TestAutoChooses(t *testing.T) {
	t.Parallel()
	s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"AllowTcpForwarding yes"}})
	target := sshTarget(t, s, "box", Auto)
	for option, want := range map[string]Transport{
		"ServerAliveInterval=5": Builtin,
		"ProxyJump=wan":         Builtin,
		"ProxyCommand=ssh -F " + s.Config + " -W %h:%p wan": OpenSSH,
		"ControlPath=" + s.Dir + "/master":                  OpenSSH,
		"Compression=yes":                                   OpenSSH,
		"KexAlgorithms=diffie-hellman-group18-sha512":       OpenSSH,
	} {
		target.Options = []string{option}
		route := reaches(t, NewDialer(target, nil))
		assert.Equal(t, string(want), route.Transport, option)
		assert.Equal(t, want == OpenSSH, route.Reason != "", option)
	}
}

func TestProxies(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"AllowTcpForwarding yes"}})
		target := sshTarget(t, s, "box", transport)
		target.Jump = fmt.Sprintf("%s@wan:%d,box", s.User, s.WAN.Port)
		reaches(t, NewDialer(target, nil))
		assert.Equal(t, 1, s.WAN.Accepted())

		target.Jump = ""
		target.Options = []string{"ProxyCommand ssh -F " + s.Config + " -W %h:%p wan"}
		reaches(t, NewDialer(target, nil))
		assert.Equal(t, 2, s.WAN.Accepted())
	})
}

func TestJumpHostRefusesToForward(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		target := sshTarget(t, testrig.StartSSHD(t, testrig.SSHDOptions{}), "box", transport)
		target.Jump = "wan"
		_ = fails(t, NewDialer(target, nil), "administratively prohibited")
	})
}

func TestFailures(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"ForceCommand echo This account is closed"}})
		box := sshTarget(t, s, "box", transport)
		wan := sshTarget(t, s, "wan", transport)
		_ = fails(t, NewDialer(box, nil), "did not run sh: This account is closed")

		s.WAN.Down()
		assert.False(t, Permanent(fails(t, NewDialer(wan, nil), "onnection")))
		s.WAN.Heal()
		s.WAN.Freeze()
		wan.Options = []string{"ConnectTimeout=1"}
		assert.False(t, Permanent(fails(t, NewDialer(wan, nil), "")))

		writeFile(t, s.AuthorizedKeys, "")
		assert.True(t, Permanent(fails(t, NewDialer(box, nil), "was refused")))
		box.Options = []string{"NoSuchOption=1"}
		assert.True(t, Permanent(fails(t, NewDialer(box, nil), "nosuchoption")))
		box.Options = nil
		box.ConfigFile = s.Dir + "/missing"
		assert.True(t, Permanent(fails(t, NewDialer(box, nil), "missing")))
	}, Auto)
}

func TestACutDuringTheLoginIsNotARefusal(t *testing.T) {
	t.Parallel()
	s := testrig.StartSSHD(t, testrig.SSHDOptions{})
	d := NewDialer(sshTarget(t, s, "wan", Builtin), nil)
	reaches(t, d)
	s.WAN.Delay(10 * time.Millisecond)
	for step := range 16 {
		cut := time.AfterFunc(time.Duration(step)*12*time.Millisecond, s.WAN.Cut)
		err := background(t, d)()
		cut.Stop()
		assert.False(t, Permanent(err), "%v", err)
	}
}

func TestFrozenNetworkBlocksNoClose(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		d := NewDialer(sshTarget(t, s, "wan", transport), nil)
		stream := dial(t, d)
		s.WAN.Freeze()
		written := make(chan error)
		go func() {
			_, err := stream.Write(make([]byte, 16<<20))
			written <- err
		}()

		ctx, cancel := context.WithCancel(t.Context())
		hung := make(chan error)
		go func() {
			_, err := d.Dial(ctx)
			hung <- err
		}()
		require.Eventually(t, func() bool { return s.WAN.Accepted() == 2 }, time.Minute, 5*time.Millisecond)
		cancel()
		require.ErrorIs(t, <-hung, context.Canceled)
		require.NoError(t, stream.Close())
		require.Error(t, <-written)

		s.WAN.Heal()
		reaches(t, d)
	})
}

func TestStreamOutlivesItsContextAndRekeys(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"RekeyLimit 256K"}})
		ctx, cancel := context.WithCancel(t.Context())
		stream, err := NewDialer(sshTarget(t, s, "box", transport), nil).Dial(ctx)
		cancel()
		require.NoError(t, err)
		defer stream.Close()
		_, err = fmt.Fprintln(stream, "exec head -c 1000000 /dev/zero")
		require.NoError(t, err)
		n, err := io.Copy(io.Discard, stream)
		require.NoError(t, err)
		assert.EqualValues(t, 1000000, n)
	})
}

func startAgent(t *testing.T, keys ...string) (socket string) {
	t.Helper()
	socket = filepath.Join(testrig.ShortDir(t), "agent")
	agent := exec.Command(testrig.Tool(t, "ssh-agent"), "-D", "-a", socket)
	require.NoError(t, agent.Start())
	t.Cleanup(func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	})
	require.Eventually(t, func() bool {
		add := exec.Command("ssh-add", keys...)
		add.Env = []string{"SSH_AUTH_SOCK=" + socket}
		return add.Run() == nil
	}, time.Minute, 10*time.Millisecond)
	return socket
}

func TestAgentLogsInAndIsForwarded(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"AllowAgentForwarding yes"}})
		s.Configure(t, "IdentityAgent "+startAgent(t, s.Key))
		require.NoError(t, os.Remove(s.Key))
		target := sshTarget(t, s, "box", transport)
		assert.Empty(t, far(t, dial(t, NewDialer(target, nil)), "echo $SSH_AUTH_SOCK"))
		target.ForwardAgent = true
		assert.Contains(t, far(t, dial(t, NewDialer(target, nil)), "ssh-add -L"), strings.TrimSpace(readFile(t, s.Key+".pub")))

		// With no file to name it, IdentitiesOnly keeps the agent's key back.
		require.NoError(t, os.Remove(s.Key+".pub"))
		_ = fails(t, NewDialer(target, nil), "was refused")
		target.Options = []string{"IdentitiesOnly=no"}
		reaches(t, NewDialer(target, nil))
	})
}

func TestKeyTypesAndCertificates(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"rsa", "ecdsa", "ed25519"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := testrig.StartSSHD(t, testrig.SSHDOptions{})
			target := sshTarget(t, s, "box", Builtin)
			key := s.Dir + "/other"
			target.Identities = []string{key}
			run(t, "ssh-keygen", "-q", "-N", "", "-t", kind, "-f", key)
			writeFile(t, s.AuthorizedKeys, readFile(t, key+".pub"))
			reaches(t, NewDialer(target, nil))

			writeFile(t, s.AuthorizedKeys, "cert-authority "+readFile(t, s.HostKey+".pub"))
			_ = fails(t, NewDialer(target, nil), "was refused")
			run(t, "ssh-keygen", "-s", s.HostKey, "-I", "test", "-n", s.User, key+".pub")
			reaches(t, NewDialer(target, nil))

			target.Options = []string{"IdentityAgent=" + startAgent(t, key), "IdentitiesOnly=no"}
			require.NoError(t, os.Remove(key))
			reaches(t, NewDialer(target, nil))
		})
	}
}

func TestWithoutOpenSSH(t *testing.T) {
	s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"AllowTcpForwarding yes"}})
	target := sshTarget(t, s, "box", Auto)
	target.Jump = "wan"
	t.Setenv("PATH", t.TempDir())
	assert.Equal(t, "builtin", reaches(t, NewDialer(target, nil)).Transport)
	assert.Equal(t, 1, s.WAN.Accepted())

	target.Options = []string{"KnownHostsCommand=/bin/true"}
	_ = fails(t, NewDialer(target, nil), "does not support KnownHostsCommand")
	target.Transport = OpenSSH
	_ = fails(t, NewDialer(target, nil), "ssh is not on PATH")
}

func BenchmarkTransport(b *testing.B) {
	s := testrig.StartSSHD(b, testrig.SSHDOptions{})
	for _, transport := range []Transport{Builtin, OpenSSH} {
		d := NewDialer(sshTarget(b, s, "box", transport), nil)
		b.Run("connect/"+string(transport), func(b *testing.B) {
			for b.Loop() {
				reaches(b, d)
			}
		})
		b.Run("echo/"+string(transport), func(b *testing.B) {
			stream := dial(b, d)
			key := make([]byte, 1)
			far(b, stream, "echo; exec cat")
			for b.Loop() {
				_, _ = stream.Write(key)
				_, err := stream.Read(key)
				require.NoError(b, err)
			}
		})
		b.Run("download/"+string(transport), func(b *testing.B) {
			stream := dial(b, d)
			chunk := make([]byte, 64<<10)
			far(b, stream, "echo; exec cat /dev/zero")
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, err := io.ReadFull(stream, chunk)
				require.NoError(b, err)
			}
		})
	}
}
