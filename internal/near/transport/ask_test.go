package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"tethermux/internal/test/testrig"
)

func TestPassphraseIsAskedOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		target := sshTarget(t, s, "box", transport)
		console := newConsole(t)
		target.Identities = []string{s.Dir + "/unwanted"}
		run(t, "ssh-keygen", "-q", "-a", "1", "-t", "ed25519", "-N", "never asked", "-f", target.Identities[0])
		run(t, "ssh-keygen", "-p", "-a", "1", "-N", "open sesame", "-f", s.Key)
		assert.True(t, Permanent(fails(t, NewDialer(target, nil), "no terminal")))

		d := NewDialer(target, console)
		wait := background(t, d)
		console.answer(t, s.Key, "wrong\r")
		console.answer(t, s.Key, "open sesame\r")
		require.NoError(t, wait())
		borrows := console.borrows
		reaches(t, d)
		assert.Equal(t, borrows, console.borrows, "a reconnect took the terminal")
		assert.NotContains(t, console.shown(), "sesame")
	}, Auto)
}

func TestPromptEndsCleanly(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		writeFile(t, s.KnownHosts, "")
		target := sshTarget(t, s, "box", transport)
		console := newConsole(t)
		before, err := term.GetState(int(console.tty.Fd()))
		require.NoError(t, err)

		wait := background(t, NewDialer(target, console))
		console.answer(t, "(yes/no", "\x03")
		require.ErrorContains(t, wait(), "cancelled")

		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			_, err := NewDialer(target, console).Dial(ctx)
			done <- err
		}()
		console.answer(t, "(yes/no", "ye")
		cancel()
		require.ErrorIs(t, <-done, context.Canceled)
		after, err := term.GetState(int(console.tty.Fd()))
		require.NoError(t, err)
		assert.Equal(t, before, after)
	})
}

// passwordServer is an SSH server of x/crypto's, since sshd checks passwords only as root and
// against real accounts.
func passwordServer(t *testing.T, config *ssh.ServerConfig, transport Transport) Target {
	t.Helper()
	testrig.Tool(t, "ssh")
	dir := t.TempDir()
	public := testrig.WriteKey(t, dir+"/host", "")
	signer, err := ssh.ParsePrivateKey([]byte(readFile(t, dir+"/host")))
	require.NoError(t, err)
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { serveShell(conn, config, dir) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return Target{
		Kind: SSH, Dest: "ssh://dev@" + listener.Addr().String(), Transport: transport, HostBinary: fakeHost(t, 0),
		ConfigFile: writeFile(t, dir+"/config", fmt.Sprintf("PubkeyAuthentication no\nGlobalKnownHostsFile none\nUserKnownHostsFile %s\n",
			writeFile(t, dir+"/known", "* "+public))),
	}
}

func serveShell(conn net.Conn, config *ssh.ServerConfig, home string) {
	defer conn.Close()
	_, opens, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for open := range opens {
		channel, requests, err := open.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			_ = request.Reply(true, nil)
			if request.Type == "exec" {
				sh := exec.Command("sh")
				sh.Env = []string{"SIDE=far", "PATH=/usr/bin:/bin", "HOME=" + home, "TETHERMUX_TMPDIR=" + home}
				sh.Stdin, sh.Stdout = channel, channel
				_ = sh.Run()
				_ = channel.Close()
			}
		}
	}
}

func TestPasswordIsAskedOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		tried := make(chan string, 10)
		target := passwordServer(t, &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			tried <- string(password)
			if string(password) != "hunter2" {
				return nil, errors.New("wrong")
			}
			return nil, nil
		}}, transport)
		assert.True(t, Permanent(fails(t, NewDialer(target, nil), "no terminal")))
		assert.Empty(t, tried, "a failed login was spent on no password")

		console := newConsole(t)
		d := NewDialer(target, console)
		wait := background(t, d)
		console.answer(t, "dev@127.0.0.1's password:", "wrong\r")
		console.answer(t, "password:", "hunter2\r")
		require.NoError(t, wait())
		reaches(t, d)
		assert.Len(t, tried, 3)

		target.Options = []string{"BatchMode=yes"}
		_ = fails(t, NewDialer(target, console), "was refused")
	}, Auto)
}

func TestOneTimeCodeIsAskedEachTime(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		codes := make(chan string, 2)
		target := passwordServer(t, &ssh.ServerConfig{
			KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				answers, err := ask("", "", []string{"Password: ", "\x1b]52;c;?\aCode: "}, []bool{false, false})
				if err != nil || !slices.Equal(answers, []string{"hunter2", <-codes}) {
					return nil, errors.New("wrong")
				}
				return nil, nil
			},
		}, transport)
		console := newConsole(t)
		d := NewDialer(target, console)
		for i, code := range []string{"111111", "222222"} {
			codes <- code
			wait := background(t, d)
			if i == 0 {
				console.answer(t, "Password:", "hunter2\r")
			}
			console.answer(t, "Code:", code+"\r")
			require.NoError(t, wait())
		}
		assert.Equal(t, 1, strings.Count(console.shown(), "Password:"))
		assert.NotContains(t, console.shown(), "\x1b]")
	}, Auto)
}
