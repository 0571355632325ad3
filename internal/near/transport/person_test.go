package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/shared/fault"
	"tethermux/internal/test/testrig"
)

// vault is an SSH agent that can refuse to sign, or wait until the test lets it go on.
type vault struct {
	agent.Agent
	listing, signing sync.Mutex
	locked           atomic.Bool
	signs            atomic.Int32
}

func (v *vault) List() ([]*agent.Key, error) {
	v.listing.Lock()
	defer v.listing.Unlock()
	return v.Agent.List()
}

func (v *vault) Sign(key ssh.PublicKey, data []byte) (*ssh.Signature, error) {
	v.signs.Add(1)
	v.signing.Lock()
	defer v.signing.Unlock()
	if v.locked.Load() {
		return nil, errors.New("locked")
	}
	return v.Agent.Sign(key, data)
}

// startVault moves the server's user key into a vault.
func startVault(t *testing.T, s *testrig.SSHD) *vault {
	t.Helper()
	key, err := ssh.ParseRawPrivateKey([]byte(readFile(t, s.Key)))
	require.NoError(t, err)
	require.NoError(t, os.Remove(s.Key))
	v := &vault{Agent: agent.NewKeyring()}
	require.NoError(t, v.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", s.Dir+"/vault")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				_ = agent.ServeAgent(v, conn)
				_ = conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	s.Configure(t, "IdentityAgent "+s.Dir+"/vault")
	return v
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	testrig.Until(t, "the condition", condition)
}

func TestOverlappingDialsAskForOneApproval(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		v := startVault(t, s)
		d := NewDialer(sshTarget(t, s, "wan", transport), newConsole(t))
		reaches(t, d)

		s.WAN.Freeze()
		v.signing.Lock()
		hung := background(t, d)
		eventually(t, func() bool { return s.WAN.Accepted() == 2 })
		assert.Zero(t, d.LoginAge(), "no host has answered")
		s.Configure(t, "IdentityAgent "+s.Dir+"/vault", fmt.Sprint("Port ", s.Port))
		approved := background(t, d)
		require.ErrorIs(t, hung(), errOtherAttempt)
		eventually(t, func() bool { return v.signs.Load() == 2 })
		assert.Positive(t, d.LoginAge())
		v.signing.Unlock()
		require.NoError(t, approved())
		assert.Zero(t, d.LoginAge())
	})
}

func TestLockedAgentNeedsAPerson(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		v := startVault(t, s)
		d := NewDialer(sshTarget(t, s, "box", transport), newConsole(t))
		reaches(t, d)
		v.locked.Store(true)
		assert.ErrorIs(t, fails(t, d, agentRefused), ErrNeedsPerson)
		assert.EqualValues(t, 2, v.signs.Load())
		v.locked.Store(false)
		reaches(t, d)
	}, Auto)
}

func TestSlowVaultOutlastsTheConnectTimeout(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		if transport == OpenSSH {
			transport = Auto // ssh has no such limit
		}
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		v := startVault(t, s)
		console := newConsole(t)
		target := sshTarget(t, s, "box", transport)
		target.Options = []string{"ConnectTimeout=2"}
		d := NewDialer(target, console)
		v.listing.Lock()
		wait := background(t, d)
		eventually(t, func() bool { return strings.Contains(console.shown(), "waiting for your SSH agent") })
		v.listing.Unlock()
		require.NoError(t, wait())
		assert.True(t, d.Route().Attended)
	})
}

func TestTwoUnapprovedLoginsNeedAPerson(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		deny := t.TempDir() + "/deny"
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{
			"ForceCommand if [ -e " + deny + " ]; then echo Login denied >&2; exit 1; fi; exec sh",
		}})
		d := NewDialer(sshTarget(t, s, "wan", transport), newConsole(t))
		for range 2 {
			reaches(t, d)
			writeFile(t, deny, "")
			assert.False(t, Permanent(fails(t, d, "Login denied")))
			s.WAN.Down()
			assert.False(t, Permanent(fails(t, d, "")), "a host that is down asks nobody")
			s.WAN.Heal()
			assert.ErrorIs(t, fails(t, d, "2 logins in a row"), ErrNeedsPerson)
			require.NoError(t, os.Remove(deny))
		}
	})
}

func TestASlowLoginNeedsAPersonOnlyIfItSaysSo(t *testing.T) {
	for printed, want := range map[string]bool{"Rules: https://example.org": false, "Pushed a login request": true} {
		t.Run(printed, func(t *testing.T) {
			t.Parallel()
			s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"ForceCommand echo " + printed + " >&2; sleep 1.1; exec sh"}})
			assert.Equal(t, want, reaches(t, NewDialer(sshTarget(t, s, "box", Builtin), newConsole(t))).Attended)
		})
	}
}

func TestPassphraseKeyLeavesNoFailedLogin(t *testing.T) {
	t.Parallel()
	s := testrig.StartSSHD(t, testrig.SSHDOptions{})
	run(t, "ssh-keygen", "-p", "-a", "1", "-N", "secret", "-f", s.Key)
	target := sshTarget(t, s, "wan", Auto)
	assert.ErrorIs(t, fails(t, NewDialer(target, nil), "passphrase"), ErrNeedsPerson)

	target.Identities = []string{s.Dir + "/unwanted"}
	testrig.WriteKey(t, target.Identities[0], "")
	console := newConsole(t)
	d := NewDialer(target, console)
	wait := background(t, d)
	console.answer(t, "passphrase", "secret\r")
	require.NoError(t, wait())
	assert.NotContains(t, readFile(t, s.Log), "[preauth]")
	assert.False(t, d.Route().Attended, "ssh-add would do away with the prompt")
}

func TestKeyThenCodeIsOneLogin(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		var logins, pushes atomic.Int32
		push := func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			pushes.Add(1)
			_, err := ask("", "", []string{"Code: "}, []bool{false})
			return nil, err
		}
		target := passwordServer(t, &ssh.ServerConfig{
			AuthLogCallback: func(_ ssh.ConnMetadata, method string, _ error) {
				if method == "none" {
					logins.Add(1)
				}
			},
			PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
				return nil, &ssh.PartialSuccessError{Next: ssh.ServerAuthCallbacks{KeyboardInteractiveCallback: push}}
			},
		}, transport)
		target.Identities = []string{t.TempDir() + "/key"}
		target.Options = []string{"PubkeyAuthentication=yes"}
		testrig.WriteKey(t, target.Identities[0], "")
		console := newConsole(t)
		d := NewDialer(target, console)
		wait := background(t, d)
		console.answer(t, "Code:", "1\r")
		require.NoError(t, wait())
		assert.EqualValues(t, 1, logins.Load())

		assert.ErrorIs(t, fails(t, NewDialer(target, nil), "no terminal"), ErrNeedsPerson)
		assert.EqualValues(t, 1, pushes.Load(), "a dial with no console called the phone")
		target.Attended = d.Route().Attended
		assert.ErrorIs(t, fails(t, NewDialer(target, nil), "as the last one did"), ErrNeedsPerson)
		assert.EqualValues(t, 2, logins.Load())
	}, Auto)
}

func TestCodeAtAPasswordPromptIsNotReplayed(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		tried := make(chan string, 10)
		target := passwordServer(t, &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			tried <- string(password)
			return nil, nil
		}}, transport)
		console := newConsole(t)
		d := NewDialer(target, console)
		for _, answer := range []string{"pin123456", "pin" + strings.Repeat("cbdv", 11), "654321"} {
			wait := background(t, d)
			console.answer(t, "password:", answer+"\r")
			require.NoError(t, wait())
			assert.Equal(t, answer, <-tried)
		}
	})
}

func TestReusablePrompts(t *testing.T) {
	for text, want := range map[string]bool{
		"me@box's password: ": true, "(me@box) Password: ": true, "(me@box) Password for me@REALM: ": true,
		"(me@box) Password for OTP token: ": false, "(me@box) Your token's password: ": false, "(me@box) Passcode: ": false,
	} {
		assert.Equal(t, want, prompt.Reusable(text), text)
	}
}

func TestOwnAskpassIsNotRunUnattended(t *testing.T) {
	target := passwordServer(t, &ssh.ServerConfig{PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, nil }}, Auto)
	t.Setenv("SSH_ASKPASS", writeFile(t, t.TempDir()+"/ask", "#!/bin/sh\necho secret\n"))
	t.Setenv("SSH_ASKPASS_REQUIRE", "force")
	assert.ErrorIs(t, fails(t, NewDialer(target, nil), "no terminal"), ErrNeedsPerson)
	reaches(t, NewDialer(target, newConsole(t)))
}

func TestControlMasterIsJoinedButNotBecome(t *testing.T) {
	t.Parallel()
	s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"MaxSessions 5"}})
	s.Configure(t, "ControlMaster auto", "ControlPath "+s.Dir+"/master")
	target := sshTarget(t, s, "wan", Auto)
	dial(t, NewDialer(target, nil))
	assert.NoFileExists(t, s.Dir+"/master")
	target.Attended = true
	assert.ErrorIs(t, fails(t, NewDialer(target, nil), "needs a person"), ErrNeedsPerson)

	ctx, cancel := context.WithCancel(t.Context())
	master := exec.CommandContext(ctx, "ssh", "-F", s.Config, "-N", "wan")
	master.Stderr = io.Discard
	require.NoError(t, master.Start())
	defer func() {
		cancel()
		_ = master.Wait()
	}()
	eventually(t, func() bool { return len(glob(t, s.Dir, "master")) == 1 })
	d := NewDialer(target, nil)
	assert.True(t, reaches(t, d).Attended)
	reaches(t, d)
	assert.Equal(t, 2, s.WAN.Accepted())
}

func TestRouteHasSkippedCommandAndForwards(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Client: []string{"RemoteCommand sudo -i", "LocalForward 8080 [::1]:80", "RemoteForward 9000 localhost:9", "DynamicForward 1080"}})
		target := sshTarget(t, s, "box", transport)
		route := reaches(t, NewDialer(target, nil))
		require.Len(t, route.Warnings, 3)
		assert.ErrorContains(t, route.Warnings[1], "RemoteForward")
		assert.ErrorContains(t, route.Warnings[2], "DynamicForward")
		assert.Contains(t, fault.Hint(route.Warnings[0]), "tethermux via")
		assert.Equal(t, []string{"8080:[::1]:80"}, route.Forwards)
		target.Options = []string{"RemoteCommand=none", "ClearAllForwardings=yes"}
		route = reaches(t, NewDialer(target, nil))
		assert.Empty(t, route.Warnings)
		assert.Empty(t, route.Forwards)
	})
}

func TestLocalNetworkHint(t *testing.T) {
	assert.Contains(t, unreachableHint("darwin", "connect to host nas port 22: No route to host"), "Local Network")
	assert.Equal(t, hintUnreachable, unreachableHint("linux", "no route to host"))
	assert.Equal(t, hintUnreachable, unreachableHint("darwin", "connection refused"))
}
