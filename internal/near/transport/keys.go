package transport

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/prompt"
)

const (
	certSuffix   = "-cert-v01@openssh.com"
	agentRefused = "your SSH agent refused to sign"
)

// identity is a key that could log in.
type identity struct {
	public      ssh.PublicKey // It is nil for an encrypted PEM key with no .pub file.
	path        string
	needsPerson bool // The key takes a passphrase or a touch.
	// open returns the signer, after asking for a passphrase if it must.
	open func() (ssh.Signer, error)
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// loadKeys lists the keys in ssh's order: named ones that the agent holds, the agent's others,
// and then files. A key's certificates come before it.
func (l *login) loadKeys(ctx context.Context) {
	if l.keysLoaded || !l.config.On("pubkeyauthentication", true) {
		return
	}
	l.keysLoaded = true
	for _, path := range l.target.Identities { // ssh -G leaves out a key whose file is missing.
		if _, err := os.Stat(l.config.Expand(path)); err != nil {
			l.note("there is no key %s", path)
		}
	}
	held := l.agentKeys(ctx)
	var first, last []identity
	for _, path := range l.config.Paths("identityfile") {
		id := l.readIdentity(ctx, path)
		i := slices.IndexFunc(held, func(other identity) bool { return sameKey(other.public, id.public) })
		if i >= 0 {
			id.open = held[i].open
			id.needsPerson = held[i].needsPerson
			first = append(first, id)
			held = slices.Delete(held, i, i+1)
		} else if id.open != nil {
			last = append(last, id)
		} else if id.needsPerson {
			l.personKeys++
		}
	}
	all := slices.Concat(first, held, last)
	for i, id := range all {
		for _, path := range append(l.config.Paths("certificatefile"), id.path+"-cert.pub") {
			if cert, ok := readPublicKey(path).(*ssh.Certificate); ok && sameKey(cert.Key, id.public) {
				l.addKey(identity{public: cert, open: id.open, needsPerson: id.needsPerson})
			}
		}
		if named := i < len(first) || i >= len(first)+len(held); named || !l.config.On("identitiesonly", false) {
			l.addKey(id)
		}
	}
}

func (l *login) addKey(id identity) {
	if id.needsPerson {
		l.personKeys++
	} else {
		l.usableKeys++
	}
	if id.needsPerson && l.unattended() {
		l.noTerminal = errKeysUnattended
		return
	}
	l.keys = append(l.keys, l.offerKey(id))
}

func (l *login) agentKeys(ctx context.Context) (held []identity) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", agentSocket(l.config))
	if err != nil {
		return nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	l.closeAgent = func() {
		stop()
		_ = conn.Close()
	}
	defer l.awaitAgent("list its keys")()
	signers, _ := agent.NewClient(conn).Signers() // An agent that fails has no keys to give.
	if len(signers) == 0 {
		l.note("your SSH agent lists no keys")
	}
	for _, signer := range signers {
		open := func() (ssh.Signer, error) { return agentSigner{signer.(ssh.AlgorithmSigner), l}, nil }
		held = append(held, identity{public: signer.PublicKey(), open: open, needsPerson: isSecurityKey(signer.PublicKey().Type())})
	}
	return held
}

// agentSigner signs with an agent's key, which may wait for an approval.
type agentSigner struct {
	ssh.AlgorithmSigner
	login *login
}

func (s agentSigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	defer s.login.awaitAgent("sign")()
	signature, err := s.AlgorithmSigner.SignWithAlgorithm(rand, data, algorithm)
	if err != nil {
		s.login.note(agentRefused)
	}
	return signature, err
}

func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

// readIdentity leaves open nil if only an agent could sign for the file.
func (l *login) readIdentity(ctx context.Context, path string) identity {
	id := identity{path: strings.TrimSuffix(path, ".pub"), public: readPublicKey(strings.TrimSuffix(path, ".pub") + ".pub")}
	data, err := os.ReadFile(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			l.note("cannot read %s: %s", path, failure.Reason(err.Error()))
		}
		return id
	}
	signer, err := ssh.ParsePrivateKey(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil {
			id.public = locked.PublicKey
		}
		id.needsPerson = true
		id.open = func() (ssh.Signer, error) { return l.unlock(ctx, path, data) }
	} else if err == nil {
		id.public = signer.PublicKey()
		id.open = func() (ssh.Signer, error) { return signer, nil }
	} else if public := readPublicKey(path); public != nil {
		id.public = public
	} else {
		id.needsPerson = true // It is most likely the handle of a security key.
		l.note("the builtin client cannot use %s", path)
	}
	return id
}

var errLocked = errors.New("the key stays locked")

func (l *login) unlock(ctx context.Context, path string, data []byte) (ssh.Signer, error) {
	if l.batch {
		l.note("%s needs a passphrase", path)
		return nil, errLocked
	}
	// Decrypting is slow by design, and a reconnect should not be.
	if signer, ok := l.unlocked.Load(string(data)); ok {
		return signer.(ssh.Signer), nil
	}
	q := prompt.Question{Near: true, Text: "Enter passphrase for key '" + path + "': "}
	q.Key = q.Text
	for range l.tries() {
		passphrase, err := l.questions.Ask(ctx, q)
		if errors.Is(err, prompt.ErrNoTerminal) {
			l.noTerminal = q.Unasked()
		} else if err != nil {
			l.stop = err
		}
		if passphrase == "" {
			break
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(data, []byte(passphrase))
		if err == nil {
			l.unlocked.Store(string(data), signer)
			return signer, nil
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			break
		}
	}
	l.note("%s was not unlocked", path)
	return nil, errLocked
}

func (l *login) offerKey(id identity) offer {
	return offer{"publickey", ssh.PublicKeysCallback(func() ([]ssh.Signer, error) {
		if id.public == nil {
			signer, err := id.open()
			if err != nil {
				return nil, err
			}
			id.public = signer.PublicKey()
		}
		return []ssh.Signer{lazySigner{id, l.signatureAlgorithms(id.public)}}, nil
	})}
}

func (l *login) signatureAlgorithms(key ssh.PublicKey) []string {
	if parsed, err := ssh.ParsePublicKey(key.Marshal()); err == nil {
		key = parsed // An agent's key hides whether it is a certificate.
	}
	suffix := ""
	if cert, ok := key.(*ssh.Certificate); ok {
		key = cert.Key
		suffix = certSuffix
	}
	var allowed []string
	for _, name := range algorithmsOf(key.Type()) {
		listed := name
		if suffix != "" {
			listed = strings.TrimSuffix(name, "@openssh.com") + suffix
		}
		safe := []string{listed}
		var weak []string
		if name == ssh.KeyAlgoRSA {
			safe, weak = weak, safe
		}
		if len(l.config.Algorithms("pubkeyacceptedalgorithms", safe, weak)) > 0 {
			allowed = append(allowed, name)
		}
	}
	return allowed
}

func algorithmsOf(keyType string) []string {
	if keyType == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{keyType}
}

// lazySigner opens its key only once the host has said that it would accept it.
type lazySigner struct {
	identity
	algorithms []string
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s lazySigner) Algorithms() []string { return s.algorithms }

func (s lazySigner) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(rand, data, "")
}

func (s lazySigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := s.open()
	if err != nil {
		return nil, err
	}
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok {
		return chooser.SignWithAlgorithm(rand, data, algorithm)
	}
	return signer.Sign(rand, data)
}
