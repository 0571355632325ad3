package transport

import (
	"context"
	"errors"
	"os/exec"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/sshconfig"
)

// needsOpenSSH is a failure of the builtin client that the system ssh may not have.
type needsOpenSSH struct {
	error
	reason string
}

func (h needsOpenSSH) Unwrap() error { return h.error }

// openSSH reads the settings anew each time, as Match exec often depends on the network.
func (a *attempt) openSSH(ctx context.Context) (pipe, error) {
	program, err := exec.LookPath("ssh")
	if err != nil {
		program = ""
	}
	if program == "" && a.target.Transport == OpenSSH {
		return nil, failure.Permanent("install OpenSSH, or use --transport builtin", "ssh is not on PATH")
	}
	a.watchdog.allow(personTimeout)
	c, err := resolve(ctx, program, a.target)
	if err != nil {
		return nil, err
	}
	a.hasAgent = agentSocket(c) != ""
	a.route.Forwards = c.LocalForwards()
	a.route.Warnings = c.Skipped()
	onlyBuiltin := a.target.Transport == Builtin || program == ""
	if a.unattended() && (a.target.Attended || !onlyBuiltin && a.keysNeedPerson(ctx, c)) {
		if onlyBuiltin || c.Get("controlpath") == "" {
			return nil, a.unattendedError()
		}
		a.masterOnly = true
	}
	last := a.Route()
	switch {
	case onlyBuiltin:
		return a.openBuiltin(ctx, program, c, true)
	case a.target.Transport == OpenSSH || last.Transport == string(OpenSSH) || a.masterOnly:
		a.route.Reason = last.Reason
		return a.openOpenSSH(ctx, program, c)
	}
	p, err := a.openBuiltin(ctx, program, c, false)
	if h, ok := errors.AsType[needsOpenSSH](err); ok && ctx.Err() == nil {
		a.route.Reason = h.reason
		a.stderr.Reset()
		return a.openOpenSSH(ctx, program, c)
	}
	return p, err
}

// keysNeedPerson reports whether there are keys, and each needs a passphrase or a touch. Trying
// would leave a failed login, and sshd blocks an address after a few.
func (a *attempt) keysNeedPerson(ctx context.Context, c *sshconfig.Config) bool {
	l := a.newLogin(c, nil, false)
	defer l.close()
	l.loadKeys(ctx)
	return l.usableKeys == 0 && l.personKeys > 0 && !sshCanLogInAlone(ctx, c)
}

func (a *attempt) unattendedError() error {
	if a.target.Attended {
		return errAttendedHost
	}
	return errKeysUnattended
}

// checkSupported fails if the settings ask for something that the builtin client lacks. If that is the
// only client, options that are not essential are ignored.
func checkSupported(c *sshconfig.Config, onlyClient bool) error {
	for _, option := range []struct {
		name           string
		set, essential bool
	}{
		{"ProxyUseFdpass", c.On("proxyusefdpass", false), true},
		{"KnownHostsCommand", c.Get("knownhostscommand") != "", true},
		{"RevokedHostKeys", c.Get("revokedhostkeys") != "", true},
		{"BindAddress", c.Get("bindaddress") != "", true},
		{"BindInterface", c.Get("bindinterface") != "", true},
		{"ProxyCommand", c.Get("proxycommand") != "", false},
		{"ControlPath", c.Get("controlpath") != "", false},
		{"SSH_ASKPASS_REQUIRE", prefersOwnAskpass(), false},
		{"Compression", c.On("compression", false), false},
		{"PKCS11Provider", c.Get("pkcs11provider") != "", false},
		{"GSSAPIDelegateCredentials", c.On("gssapidelegatecredentials", false), false},
		{"VerifyHostKeyDNS", c.On("verifyhostkeydns", false), false},
		{"CheckHostIP", c.On("checkhostip", false), false},
		{"ConnectionAttempts", c.Number("connectionattempts", 1) > 1, false},
		// Only ssh tells the agent where a request comes from, which `ssh-add -h` relies on.
		{"ForwardAgent", c.On("forwardagent", false), false},
	} {
		if option.set && (option.essential || !onlyClient) {
			err := failure.Permanent("use --transport openssh", "the builtin client does not support %s", option.name)
			return needsOpenSSH{err, option.name + " is set"}
		}
	}
	return nil
}
