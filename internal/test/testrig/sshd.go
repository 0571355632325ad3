package testrig

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// SSHDOptions are lines and variables that win over the defaults.
type SSHDOptions struct {
	Server []string // lines of sshd_config
	Client []string // lines of ssh_config
	Env    []string // NAME=value, for far sessions
}

// SSHD is a real OpenSSH server on a loopback port, with one session a connection and no
// forwarding. Far is the same user as near, but has its own HOME and TETHERMUX_TMPDIR, and SIDE=far.
// The client's config knows two hosts: "box" is the server, and "wan" is the server behind WAN.
type SSHD struct {
	Dir            string // holds all the files below
	Home           string // far HOME
	TmpDir         string // far TETHERMUX_TMPDIR
	Config         string // ssh_config, for -F
	Key            string // the user's private key; the public one ends in .pub
	HostKey        string // the server's, likewise
	AuthorizedKeys string
	KnownHosts     string
	Log            string
	User           string
	Port           int
	WAN            *Relay
}

// StartSSHD starts a server that ends with the test.
func StartSSHD(t testing.TB, options SSHDOptions) *SSHD {
	t.Helper()
	program := Tool(t, "sshd")
	me, err := user.Current()
	require.NoError(t, err)
	if os.Getuid() == 0 {
		// As root, Debian's sshd insists on the empty folder that its service unit would make.
		_ = os.MkdirAll("/run/sshd", 0o755)
	}
	dir := ShortDir(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	listener := listen(t)
	s := &SSHD{
		Dir: dir, Home: in("home"), TmpDir: in("tmp"), Config: in("ssh_config"), Key: in("user"), HostKey: in("host"),
		AuthorizedKeys: in("authorized_keys"), KnownHosts: in("known_hosts"), Log: in("sshd.log"),
		User: me.Username, Port: port(listener), WAN: StartRelay(t, listener.Addr().String()),
	}
	require.NoError(t, os.Mkdir(s.Home, 0o700))
	require.NoError(t, os.Mkdir(s.TmpDir, 0o700))
	hostKey := WriteKey(t, s.HostKey, "")
	writeLines(t, s.AuthorizedKeys, WriteKey(t, s.Key, ""))
	writeLines(t, s.KnownHosts, fmt.Sprintf("[127.0.0.1]:%d,[127.0.0.1]:%d %s", s.Port, s.WAN.Port, hostKey))
	writeLines(t, in("sshd_config"), s.serverConfig(options)...)
	s.Configure(t, options.Client...)
	argv := []string{program, "-i", "-f", in("sshd_config"), "-E", s.Log}
	check, err := exec.CommandContext(t.Context(), program, "-t", "-f", in("sshd_config")).CombinedOutput()
	require.NoError(t, err, "sshd: %s", check)

	var serving sync.WaitGroup
	serving.Go(func() { serve(t, listener, argv) })
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
		EndDaemons(t, s.TmpDir)
		if log, _ := os.ReadFile(s.Log); t.Failed() {
			t.Logf("sshd's log:\n%s", log)
		}
	})
	return s
}

// serve hands each connection to an sshd of its own, as inetd does. The port is ours from the
// start, so there is no race for it and no wait for the server to listen.
func serve(t testing.TB, listener net.Listener, argv []string) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		sessions.Go(func() {
			if err := session(conn.(*net.TCPConn), argv, t.Context().Done()); err != nil {
				t.Errorf("start sshd: %v", err)
			}
		})
	}
}

func session(conn *net.TCPConn, argv []string, testEnded <-chan struct{}) error {
	defer func() { _ = conn.Close() }()
	_ = conn.SetNoDelay(false) // Go's default, but not sshd's
	socket, err := conn.File()
	if err != nil {
		return err
	}
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Env: []string{}, Files: []*os.File{socket, socket}})
	_ = socket.Close()
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = process.Wait()
	}()
	select {
	case <-ended:
	case <-testEnded:
		// The session runs in a child of this process, which only the socket reaches.
		_ = conn.CloseRead()
		_ = conn.CloseWrite()
		_ = process.Kill()
		<-ended
	}
	return nil
}

func (s *SSHD) serverConfig(options SSHDOptions) []string {
	setEnv := "SetEnv"
	for _, pair := range slices.Concat(options.Env, []string{"HOME=" + s.Home, "TETHERMUX_TMPDIR=" + s.TmpDir, "SIDE=far"}) {
		setEnv += ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(pair) + `"`
	}
	return slices.Concat(options.Server, []string{
		setEnv, "HostKey " + s.HostKey, "AuthorizedKeysFile " + s.AuthorizedKeys, "StrictModes no", "UsePAM no",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no", "PermitUserRC no", "PrintMotd no",
		"AllowTcpForwarding no", "AllowStreamLocalForwarding no", "AllowAgentForwarding no", "MaxSessions 1",
	})
}

// Configure rewrites the client's config, with lines that win over the defaults.
func (s *SSHD) Configure(t testing.TB, lines ...string) {
	t.Helper()
	writeLines(t, s.Config, slices.Concat(lines, []string{
		"Host wan", fmt.Sprint("Port ", s.WAN.Port),
		"Host *", fmt.Sprint("Port ", s.Port), "HostName 127.0.0.1", "User " + s.User,
		"IdentityFile " + s.Key, "IdentitiesOnly yes", "IdentityAgent none",
		"UserKnownHostsFile " + s.KnownHosts, "GlobalKnownHostsFile /dev/null",
	})...)
}

// WriteKey writes a new ed25519 key to path and path.pub, and returns the line in the latter.
func WriteKey(t testing.TB, path, passphrase string) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	key, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	writeLines(t, path+".pub", line)
	return line
}

func writeLines(t testing.TB, path string, lines ...string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func port(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }
