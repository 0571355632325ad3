package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/cpu"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/near/transport/sshconfig"
	"tethermux/internal/shared/fault"
)

// login is the builtin client's handshake with one host.
type login struct {
	*attempt
	config     *sshconfig.Config
	questions  *prompt.Questions
	batch      bool // BatchMode: nothing is asked
	onlyClient bool // There is no ssh to fall back on.

	keys       []offer
	keysLoaded bool
	usableKeys int // These sign with no prompt of ours.
	personKeys int // These need a passphrase or a touch.
	closeAgent func()

	conn       *trackedConn
	offers     []offer // These have not been tried yet.
	notes      []string
	noTerminal error // It tells of a question that could not be asked.
	stop       error // Once it is set, the login ends.
}

// offer is one try of one method.
type offer struct {
	method string
	auth   ssh.AuthMethod
}

func (a *attempt) newLogin(c *sshconfig.Config, asks *prompt.Questions, onlyClient bool) *login {
	return &login{attempt: a, config: c, questions: asks, batch: c.On("batchmode", false), onlyClient: onlyClient}
}

func (l *login) close() {
	if l.closeAgent != nil {
		l.closeAgent()
	}
}

func (l *login) run(ctx context.Context, conn net.Conn) (*ssh.Client, error) {
	l.conn = &trackedConn{Conn: conn}
	known := readKnownHosts(l.config)
	// The agent is not asked until the host has answered, as asking may bring up its window.
	listOffers := sync.OnceFunc(func() {
		l.loadKeys(ctx)
		l.offers = l.order(ctx)
	})

	supported := ssh.SupportedAlgorithms()
	insecure := ssh.InsecureAlgorithms()
	ciphers := supported.Ciphers // AES-GCM is first, and several times the speed of the others
	if !cpu.X86.HasAES && !cpu.ARM64.HasAES {
		ciphers = slices.Concat([]string{ssh.CipherChaCha20Poly1305}, ciphers)
	}
	settings := &ssh.ClientConfig{
		Config: ssh.Config{
			Ciphers:      l.config.Algorithms("ciphers", ciphers, insecure.Ciphers),
			KeyExchanges: l.config.Algorithms("kexalgorithms", supported.KeyExchanges, insecure.KeyExchanges),
			MACs:         l.config.Algorithms("macs", supported.MACs, insecure.MACs),
		},
		User:              l.config.Get("user"),
		HostKeyAlgorithms: known.prefer(l.config.Algorithms("hostkeyalgorithms", supported.HostKeys, insecure.HostKeys)),
		HostKeyCallback:   l.hostKeyCallback(ctx, known),
		AuthCallback: func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			listOffers()
			return l.nextOffer(state)
		},
		BannerCallback: func(message string) error {
			_, err := io.WriteString(l.stderr, message)
			return err
		},
	}
	// An empty list would mean the library's defaults.
	if len(settings.Ciphers) == 0 || len(settings.KeyExchanges) == 0 || len(settings.HostKeyAlgorithms) == 0 {
		return nil, noAlgorithm("the settings allow no algorithm that the builtin client has")
	}
	sshConn, channels, requests, err := ssh.NewClientConn(l.conn, l.config.Address(), settings)
	if err != nil {
		return nil, l.failure(err)
	}
	return ssh.NewClient(sshConn, channels, requests), nil
}

func noAlgorithm(why string) error {
	return needsOpenSSH{failure.Permanent("use --transport openssh, or allow more algorithms in ssh_config", "%s", why), "no algorithm in common"}
}

func (l *login) failure(err error) error {
	if fault.Hint(err) != "" {
		return errors.Unwrap(err) // The error is one of ours, to which the library has added a prefix.
	}
	if negotiation, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return noAlgorithm("the host has no " + negotiation.What + " algorithm in common with the builtin client")
	}
	text := failure.Quote(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "))
	switch {
	case strings.Contains(text, "oo many authentication"):
		return l.refusal("too many keys were tried; IdentitiesOnly limits them")
	case l.conn.broken.Load() && !l.hasAnswered() && l.config.Get("proxycommand") == "":
		return errTurnedAway
	case l.conn.broken.Load():
		return unreachable("the connection was closed before the login" + l.stderr.Suffix())
	default:
		return needsOpenSSH{unreachable("the SSH handshake failed: " + text), "the builtin handshake failed"}
	}
}

func (l *login) refusal(detail string) error {
	err := failure.Permanent(hintLogin, "the login as %s was refused: %s", l.config.Get("user"), strings.Join(append([]string{detail}, l.notes...), "; "))
	err = cmp.Or[error](l.noTerminal, refusedError{err})
	if !l.first { // On a reconnect, ssh would only ask the agent a second time.
		return err
	}
	return needsOpenSSH{err, "the builtin client's keys were refused"}
}

// nextOffer picks what to try, one key or prompt at a time, so that one which fails here does not
// take the rest of its method with it.
func (l *login) nextOffer(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if l.stop != nil {
		return nil, l.stop
	}
	if l.conn.broken.Load() {
		return nil, io.ErrUnexpectedEOF
	}
	i := slices.IndexFunc(l.offers, func(o offer) bool { return slices.Contains(state.AllowedMethods, o.method) })
	methods := failure.Quote(strings.Join(state.AllowedMethods, ","))
	keysSpent := i < 0 || l.offers[i].method != "publickey"
	switch {
	case keysSpent && !l.onlyClient && l.onlySSHCanUse(state.AllowedMethods):
		return nil, needsOpenSSH{failure.Permanent(hintLogin, "permission denied (%s)", methods), "the host takes Kerberos or host-based logins"}
	case i < 0 && l.unattended() && promptedMethod(methods):
		return nil, cmp.Or(l.noTerminal, errAsksUnattended)
	case i < 0:
		return nil, l.refusal("permission denied (" + methods + ")")
	}
	auth := l.offers[i].auth
	l.offers = slices.Delete(l.offers, i, i+1)
	return auth, nil
}

func (l *login) onlySSHCanUse(methods []string) bool {
	return slices.Contains(methods, "gssapi-with-mic") && l.config.On("gssapiauthentication", false) ||
		slices.Contains(methods, "hostbased") && l.config.On("hostbasedauthentication", false)
}

func (l *login) order(ctx context.Context) []offer {
	var offers []offer
	prompted := func(method, option string, auth ssh.AuthMethod) {
		if !l.batch && !l.unattended() && l.config.On(option, true) {
			offers = append(offers, slices.Repeat([]offer{{method, auth}}, l.tries())...)
		}
	}
	account := l.config.Get("user") + "@" + l.config.Get("hostname")
	for method := range strings.SplitSeq(cmp.Or(l.config.Get("preferredauthentications"), "publickey,keyboard-interactive,password"), ",") {
		switch method {
		case "publickey":
			offers = append(offers, l.keys...)
		case "password":
			prompted(method, "passwordauthentication", ssh.PasswordCallback(func() (string, error) {
				return l.ask(ctx, prompt.Question{Text: account + "'s password: ", Key: "password " + account + ":" + l.config.Get("port")})
			}))
		case "keyboard-interactive":
			prompted(method, "kbdinteractiveauthentication", l.challenge(ctx, account))
		}
	}
	return offers
}

func (l *login) tries() int { return min(max(l.config.Number("numberofpasswordprompts", 3), 0), 10) }

func (l *login) challenge(ctx context.Context, account string) ssh.KeyboardInteractiveChallenge {
	return func(name, instruction string, prompts []string, echo []bool) ([]string, error) {
		preamble := strings.TrimSpace(name + "\n" + instruction)
		if len(prompts) == 0 && preamble != "" {
			l.asker.Notice(failure.Quote(preamble))
		}
		answers := make([]string, len(prompts))
		for i, text := range prompts {
			// The account is shown so that a host cannot pass its prompt off as one of this machine's.
			q := prompt.Question{Text: "(" + account + ") " + strings.ReplaceAll(text, "\n", "\n("+account+") "), Echo: echo[i]}
			if prompt.Reusable(q.Text) && !prompt.MentionsCode(preamble) {
				q.Key = l.config.Get("port") + q.Text
			}
			if i == 0 && preamble != "" {
				q.Text = preamble + "\n" + q.Text
			}
			var err error
			answers[i], err = l.ask(ctx, q)
			if err != nil {
				return nil, err
			}
		}
		return answers, nil
	}
}

// ask ends the login if the question goes unanswered.
func (l *login) ask(ctx context.Context, q prompt.Question) (string, error) {
	answer, err := l.questions.Ask(ctx, q)
	if errors.Is(err, prompt.ErrNoTerminal) {
		err = cmp.Or(l.noTerminal, q.Unasked())
		if os.Getenv("SSH_ASKPASS") != "" {
			err = needsOpenSSH{err, "SSH_ASKPASS is set, and there is no terminal"}
		}
	}
	if err != nil {
		l.stop = err
	}
	return answer, err
}

func (l *login) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}
