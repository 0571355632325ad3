package transport

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/near/transport/sshconfig"
)

// knownHost is what the known_hosts files say of one host. The knownhosts package can check a key,
// but cannot tell which types to ask the host for, or a host's key from its authority's.
type knownHost struct {
	name        string // It is written as in those files.
	bare        string // It is the name without a port.
	keys        []ssh.PublicKey
	where       string          // It is the file and line of the last of keys.
	portless    []ssh.PublicKey // These are recorded for port 22, and ssh accepts them on any port.
	authorities []ssh.PublicKey
	revoked     []ssh.PublicKey
}

func readKnownHosts(c *sshconfig.Config) *knownHost {
	k := &knownHost{name: knownhosts.Normalize(strings.ToLower(c.Address())), bare: strings.ToLower(c.Get("hostname"))}
	if alias := strings.ToLower(c.Get("hostkeyalias")); alias != "" {
		k.name = alias
		k.bare = alias
	}
	for _, path := range slices.Concat(c.Paths("userknownhostsfile"), c.Paths("globalknownhostsfile")) {
		data, _ := os.ReadFile(path) // As for ssh, a file that cannot be read knows no host.
		for i, line := range strings.Split(string(data), "\n") {
			k.add(strings.Fields(line), path, i+1)
		}
	}
	return k
}

func (k *knownHost) add(fields []string, path string, number int) {
	marker := ""
	if len(fields) > 0 && fields[0][0] == '@' {
		marker = fields[0]
		fields = fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' {
		return
	}
	exact := namesHost(fields[0], k.name)
	if !exact && (k.bare == k.name || !namesHost(fields[0], k.bare)) {
		return
	}
	blob, _ := base64.StdEncoding.DecodeString(fields[2])
	key, err := ssh.ParsePublicKey(blob)
	switch {
	case err != nil:
	case marker == "@revoked":
		k.revoked = append(k.revoked, key)
	case marker == "@cert-authority":
		k.authorities = append(k.authorities, key)
	case marker != "":
	case exact:
		k.keys = append(k.keys, key)
		k.where = fmt.Sprintf("%s:%d", path, number)
	default:
		k.portless = append(k.portless, key)
	}
}

func namesHost(patterns, name string) bool {
	hashed, ok := strings.CutPrefix(patterns, "|1|")
	if !ok {
		return sshconfig.MatchList(strings.Split(strings.ToLower(patterns), ","), name)
	}
	salt, want, _ := strings.Cut(hashed, "|")
	key, _ := base64.StdEncoding.DecodeString(salt)
	mac := hmac.New(sha1.New, key)
	mac.Write([]byte(name))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == want
}

func (k *knownHost) trusted() []ssh.PublicKey {
	if len(k.keys) > 0 {
		return k.keys
	}
	return k.portless
}

// prefer puts first the algorithms whose keys can be checked. A host has several keys, and one of
// a type that is not on record would look like a changed key.
func (k *knownHost) prefer(algorithms []string) []string {
	rank := func(name string) int {
		plain, cert := strings.CutSuffix(name, certSuffix)
		recorded := slices.ContainsFunc(k.trusted(), func(key ssh.PublicKey) bool { return slices.Contains(algorithmsOf(key.Type()), plain) })
		signed := cert && len(k.authorities) > 0
		return slices.Index([]bool{recorded && signed, recorded && !cert, signed, name == ssh.KeyAlgoED25519, !cert, true}, true)
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return rank(a) - rank(b) })
}

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return sameKey(key, other) })
}

func (l *login) hostKeyCallback(ctx context.Context, known *knownHost) ssh.HostKeyCallback {
	var accepted ssh.PublicKey
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// The keys are exchanged again every gigabyte or so, long after the login.
		if accepted != nil {
			if !sameKey(accepted, key) {
				return errors.New("the host key changed during the connection")
			}
			return nil
		}
		l.hostAnswered()
		l.watchdog.allow(personTimeout)
		err := l.checkHostKey(ctx, known, key)
		if err == nil {
			accepted = key
		}
		return err
	}
}

func (l *login) checkHostKey(ctx context.Context, known *knownHost, key ssh.PublicKey) error {
	cert, _ := key.(*ssh.Certificate)
	if cert != nil {
		key = cert.Key
	}
	switch {
	case hasKey(known.revoked, key), cert != nil && hasKey(known.revoked, cert.SignatureKey):
		return errRevokedKey
	case rsaBits(key) < l.config.Number("requiredrsasize", 1024):
		return failure.Permanent("ask for a longer host key, or lower RequiredRSASize", "the host key has only %d bits", rsaBits(key))
	case cert != nil && l.signedByAuthority(known, cert), hasKey(known.trusted(), key):
		return nil
	case l.config.On("nohostauthenticationforlocalhost", false) && isLoopback(l.config.Get("hostname")):
		return nil
	case len(known.keys) > 0:
		return changedKey(known.where, known.name)
	}
	switch strings.ToLower(l.config.Get("stricthostkeychecking")) {
	case "no", "false", "off", "accept-new":
	case "yes", "true":
		return needsOpenSSH{errUnknownKey, "the host is not known"}
	default:
		if err := l.confirm(ctx, known.name, key); err != nil {
			return err
		}
	}
	if err := recordHostKey(l.config, known.name, key); err != nil {
		l.asker.Notice("cannot record the host key: " + err.Error())
	}
	return nil
}

func (l *login) signedByAuthority(known *knownHost, cert *ssh.Certificate) bool {
	signedWith := l.config.Algorithms("casignaturealgorithms", ssh.SupportedAlgorithms().PublicKeyAuths, []string{ssh.KeyAlgoRSA})
	return cert.CertType == ssh.HostCert && hasKey(known.authorities, cert.SignatureKey) &&
		slices.Contains(signedWith, cert.Signature.Format) && new(ssh.CertChecker).CheckCert(known.bare, cert) == nil
}

// rsaBits is as large as can be for other kinds of key.
func rsaBits(key ssh.PublicKey) int {
	if wrapped, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := wrapped.CryptoPublicKey().(*rsa.PublicKey); ok {
			return public.N.BitLen()
		}
	}
	return math.MaxInt
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (l *login) confirm(ctx context.Context, name string, key ssh.PublicKey) error {
	if l.batch || !l.onlyClient && !l.unattended() {
		return needsOpenSSH{errUnknownKey, "the host is not known"}
	}
	fingerprint := ssh.FingerprintSHA256(key)
	q := prompt.Question{Echo: true, Near: true, Key: name + " " + fingerprint, Text: fmt.Sprintf(
		"%s is not a known host. Its %s host key has the fingerprint\n%s\nTrust it and connect (yes/no/[fingerprint])? ", name, key.Type(), fingerprint)}
	for {
		answer, err := l.questions.Ask(ctx, q)
		answer = strings.TrimSpace(answer)
		switch {
		case errors.Is(err, prompt.ErrNoTerminal):
			return prompt.ErrUnknownKey
		case err != nil:
			return err
		case strings.EqualFold(answer, "yes") || answer == fingerprint:
			return nil
		case strings.EqualFold(cmp.Or(answer, "no"), "no"):
			return errUnknownKey
		}
		q.Text = "Type yes, no or the fingerprint: "
	}
}

func recordHostKey(c *sshconfig.Config, name string, key ssh.PublicKey) error {
	paths := c.Paths("userknownhostsfile")
	if len(paths) == 0 {
		return nil
	}
	if c.On("hashknownhosts", false) {
		name = knownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if old, _ := os.ReadFile(paths[0]); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(paths[0]), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(paths[0], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
