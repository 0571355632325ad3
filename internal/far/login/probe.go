package login

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/termio"
)

const (
	// promptInterval is how often a shell that has not reported is checked for waiting on input.
	promptInterval = 500 * time.Millisecond
	// fullScreenChecks is how many checks in a row another program may hold the terminal.
	fullScreenChecks = 4
	probeCols        = 80
	probeRows        = 24
)

var errTooSlow = errors.New("took too long")

// probe is one run of the user's shell, to learn what its profile sets.
type probe struct {
	shell, dir string
	env        []string
}

// onTerminal runs the shell as a pane does. Our start-up files report at the first prompt.
func (p probe) onTerminal(ctx context.Context) (report, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return report{}, fmt.Errorf("got no terminal: %w", err)
	}
	defer tty.Close()
	_ = pty.Setsize(tty, &pty.Winsize{Cols: probeCols, Rows: probeRows}) // it is open
	master, err = interruptible(master)
	if err != nil {
		return report{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	argv, env := loginShell(p.shell, p.env)
	cmd := &exec.Cmd{Path: p.shell, Args: argv, Env: env, Stdin: tty, Stdout: tty, Stderr: tty}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}

	var helpers sync.WaitGroup
	var askedPassword bool
	helpers.Go(func() { answerQueries(master) })
	got, err := p.run(ctx, cmd, profileTimeout, func() {
		helpers.Go(func() { askedPassword = answerPrompts(ctx, cancel, master, tty, cmd.Process.Pid) })
	})
	cancel(nil)
	_ = master.Close()
	helpers.Wait()
	got.tty = tty.Name()
	got.askedPassword = askedPassword
	return got, err
}

// onPipes runs the shell with these flags and no terminal, so that nothing can wait for a person.
func (p probe) onPipes(ctx context.Context, flags ...string) (report, error) {
	cmd := exec.Command(p.shell, append(flags, "-c", reportCommand)...)
	if familyOf(p.shell) == csh {
		cmd.Args = cmd.Args[:2] // it takes no other flag with -l
	}
	cmd.Env = p.env
	// The command is on stdin too, for csh and for a profile that execs another shell.
	cmd.Stdin = strings.NewReader(":\n" + reportCommand + "\n")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return p.run(ctx, cmd, fallbackTimeout, func() {})
}

// run starts the shell and waits for its report. The shell is then killed, so that it saves no
// history and reads no logout file. What the profile left in the background goes on.
func (p probe) run(ctx context.Context, cmd *exec.Cmd, timeout time.Duration, started func()) (report, error) {
	fifo, err := newReportFIFO()
	if err != nil {
		return report{}, fmt.Errorf("could not be read: %w", err)
	}
	defer fifo.remove()
	cmd.Dir = p.dir
	cmd.Env = environ.Merge(cmd.Env, []string{reportVariable + "=" + reportScript(), fifoVariable + "=" + fifo.path, dirVariable + "=" + p.dir})
	if err := cmd.Start(); err != nil {
		return report{}, fmt.Errorf("did not start: %w", err)
	}
	started()
	var waiter sync.WaitGroup
	defer waiter.Wait()
	waiter.Go(func() {
		_ = cmd.Wait()
		fifo.markExit()
	})
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w, over %s", errTooSlow, timeout))
	defer cancel()
	got, err := fifo.read(ctx)
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	_ = cmd.Process.Kill()
	fifo.stopReading()
	return got, err
}

// interruptible returns the same terminal as a file whose Close ends a Read.
func interruptible(master *os.File) (*os.File, error) {
	defer master.Close()
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return sock.Pollable(fd, master.Name()), nil
}

// answerQueries discards the profile's output, and answers what shells and prompts ask a terminal.
func answerQueries(master *os.File) {
	s := screen.New(probeCols, probeRows, 0)
	buf := make([]byte, 4096)
	for {
		n, err := master.Read(buf)
		if err != nil {
			return
		}
		s.Write(buf[:n])
		_, _ = master.Write(s.TakeReplies())
	}
}

// answerPrompts types reportCommand for a shell that our start-up files do not reach. To a
// question of the profile's, that is an answer other than yes. Nothing is typed into a password
// prompt, or into a program such as a multiplexer, where it would reach the user's own work.
func answerPrompts(ctx context.Context, fail context.CancelCauseFunc, master, tty *os.File, session int) (askedPassword bool) {
	held := 0
	for tick := time.Tick(promptInterval); ; {
		select {
		case <-ctx.Done():
			return askedPassword
		case <-tick:
		}
		modes, err := termio.Modes(int(tty.Fd()))
		unread := termio.Unread(int(tty.Fd()))
		if err != nil {
			continue
		}
		byLine := modes.Lflag&unix.ICANON != 0
		other := otherProgram(session)
		if byLine || other == "" || modes.Lflag&unix.ISIG != 0 {
			held = 0
		} else {
			held++
		}
		switch {
		case held == fullScreenChecks:
			fail(fmt.Errorf("starts %s, which takes over the terminal", other))
		case unread > 0:
		case byLine && modes.Lflag&unix.ECHO == 0:
			askedPassword = true
			_, _ = master.Write([]byte{modes.Cc[unix.VEOF]})
		case byLine || other == "":
			_, _ = master.WriteString(reportCommand + "\n")
		}
	}
}

// otherProgram names a program in the terminal's foreground that is not a shell, if there is one.
func otherProgram(session int) string {
	foreground := procinfo.Foreground(session)
	for _, pid := range procinfo.Sessions([]int{session})[session] {
		group, _ := unix.Getpgid(pid)
		name, _ := procinfo.Describe(pid)
		if group == foreground && familyOf(name) == unknownShell {
			return name
		}
	}
	return ""
}
