package transport

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/test/testrig"
)

// The builtin client must come to the same verdict as ssh.
func TestKnownHosts(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		dir := t.TempDir()
		run(t, "ssh-keygen", "-q", "-N", "", "-t", "ecdsa", "-f", dir+"/ecdsa")
		ca := testrig.WriteKey(t, dir+"/ca", "") + "\n"
		run(t, "ssh-keygen", "-h", "-s", dir+"/ca", "-I", "host", "-n", "127.0.0.1", dir+"/ecdsa.pub")
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Server: []string{"HostKey " + dir + "/ecdsa", "HostCertificate " + dir + "/ecdsa-cert.pub"}})
		certificate := readFile(t, dir+"/ecdsa-cert.pub")
		name := fmt.Sprintf("[127.0.0.1]:%d ", s.Port)
		ed := readFile(t, s.HostKey+".pub")
		ecdsa := readFile(t, dir+"/ecdsa.pub")
		other := readFile(t, s.Key+".pub")
		target := sshTarget(t, s, "box", transport)
		for _, c := range []struct{ name, file, option, want string }{
			{name: "one type", file: name + ed},
			{name: "another type", file: name + ecdsa},
			{name: "among junk", file: "# note\nnonsense\n" + name + "ssh-ed25519 !!\n" + name + other + name + ed},
			{name: "pattern", file: "[127.0.0.?]:* " + ed},
			{name: "without the port", file: "127.0.0.1 " + ed},
			{name: "alias", file: "alias " + ed, option: "HostKeyAlias=alias"},
			{name: "authority", file: "@cert-authority * " + ca},
			{name: "unrelated authority", file: "@cert-authority * " + other + name + ecdsa},
			{name: "changed", file: name + other, want: "host key has changed"},
			{name: "negated", file: "*,!*127* " + ed, want: "host key is not known"},
			{name: "authority is no host key", file: "@cert-authority * " + ed, want: "host key is not known"},
			{name: "wrong principal", file: "@cert-authority * " + ca, option: "HostKeyAlias=alias", want: "host key is not known"},
			{name: "revoked", file: "@revoked * " + ed + name + ed, want: "host key has been revoked"},
			{name: "strict", option: "StrictHostKeyChecking=yes", want: "host key is not known"},
			{name: "accept-new", option: "StrictHostKeyChecking=accept-new"},
		} {
			t.Run(c.name, func(t *testing.T) {
				writeFile(t, s.KnownHosts, c.file)
				// ssh takes any certificate over an ed25519 key that it knows, and then calls the key changed.
				writeFile(t, dir+"/ecdsa-cert.pub", certificate)
				if transport == OpenSSH && !strings.Contains(c.file, "@cert-") {
					writeFile(t, dir+"/ecdsa-cert.pub", "")
				}
				target.Options = []string{c.option, "UpdateHostKeys=no"}
				if c.want == "" {
					reaches(t, NewDialer(target, nil))
				} else {
					assert.True(t, Permanent(fails(t, NewDialer(target, nil), c.want)))
				}
			})
		}
	})
}

func TestChangedKeySaysWhereAndHow(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		name := fmt.Sprintf("[127.0.0.1]:%d", s.Port)
		writeFile(t, s.KnownHosts, "\n"+name+" "+readFile(t, s.Key+".pub"))
		err := fails(t, NewDialer(sshTarget(t, s, "box", transport), newConsole(t)), s.KnownHosts+":2")
		assert.Contains(t, fault.Hint(err), "ssh-keygen -R '"+name+"'")
		assert.NoDirExists(t, s.Home+"/.local")
	}, Auto)
}

func TestUnknownHostIsAskedAboutOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{Client: []string{"HashKnownHosts yes"}})
		writeFile(t, s.KnownHosts, "")
		target := sshTarget(t, s, "box", transport)
		console := newConsole(t)

		wait := background(t, NewDialer(target, console))
		console.answer(t, "(yes/no", "no\r")
		require.ErrorContains(t, wait(), "not accepted")
		assert.Contains(t, console.shown(), strings.Fields(run(t, "ssh-keygen", "-lf", s.HostKey))[1])

		wait = background(t, NewDialer(target, console))
		console.answer(t, "(yes/no", "yes\r")
		require.NoError(t, wait())
		assert.Contains(t, readFile(t, s.KnownHosts), "|1|")
		for _, target.Transport = range []Transport{Builtin, OpenSSH} {
			reaches(t, NewDialer(target, nil))
		}
	}, Auto)
}
