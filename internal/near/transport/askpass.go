package transport

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"tethermux/internal/near/transport/prompt"
)

// newQuestions starts the questions of one login. The time limit does not run while one is open.
func (a *attempt) newQuestions() *prompt.Questions {
	return a.asker.Begin(func(q prompt.Question) func() {
		a.prompted.Store(true)
		if !q.Near {
			a.attended.Store(true)
		}
		return a.watchdog.pause()
	})
}

// serveAskpass lets cmd reach the user until the login is over.
func (a *attempt) serveAskpass(ctx context.Context, cmd *exec.Cmd) *prompt.AskpassServer {
	p := prompt.NewAskpassServer(a.newQuestions(), a.abort)
	// sudo, a ProxyCommand or an ssh before 8.4 opens the terminal itself.
	if a.first {
		_, giveBack, err := a.asker.Borrow()
		a.noTerminal.Store(err != nil)
		if err == nil {
			a.loggedIn = append(a.loggedIn, giveBack)
		}
	}
	if a.unattended() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // In a session of its own it has no terminal to ask on.
	} else if prefersOwnAskpass() || os.Getenv("SSH_ASKPASS") != "" && a.noTerminal.Load() {
		return p // ssh is left to use the user's own askpass program.
	}
	// Without the socket, ssh still has the terminal.
	if program, stop, err := p.Listen(ctx); err == nil {
		cmd.Env = append(os.Environ(), "SSH_ASKPASS="+program, "SSH_ASKPASS_REQUIRE=force")
		a.loggedIn = append(a.loggedIn, stop)
	}
	return p
}

func prefersOwnAskpass() bool {
	require := os.Getenv("SSH_ASKPASS_REQUIRE")
	return os.Getenv("SSH_ASKPASS") != "" && (require == "force" || require == "prefer")
}
