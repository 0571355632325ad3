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
)

const certSuffix = "-cert-v01@openssh.com"

// identity is a key that could log in.
type identity struct {
	public ssh.PublicKey // nil for an encrypted PEM key with no .pub file
	path   string
	// open returns the signer, after asking for a passphrase if it must.
	open func() (ssh.Signer, error)
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// keyOffers lists the keys in ssh's order: named ones that the agent holds, the agent's others,
// and then files. A key's certificates come before it.
func (l *login) keyOffers(ctx context.Context) (offers []offer, closeAgent func()) {
	if !l.config.on("pubkeyauthentication", true) {
		return nil, func() {}
	}
	for _, path := range l.target.Identities { // ssh -G leaves these out
		if _, err := os.Stat(l.config.expand(path)); err != nil {
			l.note("there is no key %s", path)
		}
	}
	held, closeAgent := agentKeys(ctx, agentSocket(l.config))
	var first, last []identity
	for _, path := range l.config.paths("identityfile") {
		id := l.readIdentity(ctx, path)
		i := slices.IndexFunc(held, func(other identity) bool { return sameKey(other.public, id.public) })
		if i >= 0 {
			id.open = held[i].open
			first = append(first, id)
			held = slices.Delete(held, i, i+1)
		} else if id.open != nil {
			last = append(last, id)
		}
	}
	all := slices.Concat(first, held, last)
	for i, id := range all {
		for _, path := range append(l.config.paths("certificatefile"), id.path+"-cert.pub") {
			if cert, ok := readPublicKey(path).(*ssh.Certificate); ok && sameKey(cert.Key, id.public) {
				offers = append(offers, l.offerKey(identity{public: cert, open: id.open}))
			}
		}
		if named := i < len(first) || i >= len(first)+len(held); named || !l.config.on("identitiesonly", false) {
			offers = append(offers, l.offerKey(id))
		}
	}
	return offers, closeAgent
}

func agentKeys(ctx context.Context, socket string) (held []identity, closeAgent func()) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, func() {}
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, _ := agent.NewClient(conn).Signers() // an agent that fails has no keys to give
	for _, signer := range signers {
		held = append(held, identity{public: signer.PublicKey(), open: func() (ssh.Signer, error) { return signer, nil }})
	}
	return held, func() {
		stop()
		_ = conn.Close()
	}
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
			l.note("cannot read %s: %s", path, reason(err.Error()))
		}
		return id
	}
	signer, err := ssh.ParsePrivateKey(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil {
			id.public = locked.PublicKey
		}
		id.open = func() (ssh.Signer, error) { return l.unlock(ctx, path, data) }
	} else if err == nil {
		id.public = signer.PublicKey()
		id.open = func() (ssh.Signer, error) { return signer, nil }
	} else if public := readPublicKey(path); public != nil {
		id.public = public
	} else {
		l.note("the builtin client cannot use %s", path)
	}
	return id
}

var errLocked = errors.New("the key stays locked")

func (l *login) unlock(ctx context.Context, path string, data []byte) (ssh.Signer, error) {
	if !l.interactive {
		l.note("%s needs a passphrase", path)
		return nil, errLocked
	}
	// Decrypting is slow by design, and a reconnect should not be.
	if signer, ok := l.unlocked.Load(string(data)); ok {
		return signer.(ssh.Signer), nil
	}
	q := question{text: "Enter passphrase for key '" + path + "': "}
	q.key = q.text
	for range l.tries() {
		passphrase, err := l.questions.ask(ctx, q)
		if errors.Is(err, errNoTerminal) {
			l.noTerminal = noTerminalError(q)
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
		key = parsed // an agent's keys are opaque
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
		if len(l.config.algorithms("pubkeyacceptedalgorithms", safe, weak)) > 0 {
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
	if chooseFunc, ok := signer.(ssh.AlgorithmSigner); ok {
		return chooseFunc.SignWithAlgorithm(rand, data, algorithm)
	}
	return signer.Sign(rand, data)
}
