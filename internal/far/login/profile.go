package login

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
)

const (
	loginTimeout = 6 * time.Second
	// plainShellDelay is how long an interactive shell has before a plain one is tried beside it.
	plainShellDelay = 2 * time.Second
	// maxLoginOutput is several times what a kernel allows an environment.
	maxLoginOutput = 16 << 20
	// probeVariable lets a profile skip what it should do only for a person.
	probeVariable = "TETHERMUX_READING_ENV"
)

// Login returns the environment that the user has after logging in. The environment is always
// usable: with an error, which is a warning, it is this process's own.
//
// It starts and waits for processes, so it must not run beside a wait4(-1).
func Login(ctx context.Context) ([]string, error) {
	a := currentAccount()
	own := environ.Merge([]string{"PATH=" + environ.DefaultPath}, withoutHooks(os.Environ()), []string{"HOME=" + a.home, "SHELL=" + a.shell})
	if a.name != "" {
		own = environ.Merge([]string{"USER=" + a.name, "LOGNAME=" + a.name}, own)
	}
	env, err := login(ctx, a.shell, own)
	if err != nil {
		env = own
		err = fault.New("have the profile skip slow or interactive steps when $"+probeVariable+" is set",
			"going on without the profile's variables: %s %w", a.shell, err)
	}
	// These describe the shell that was asked, not the user.
	stale := []string{probeVariable, "_", "PWD", "OLDPWD", "SHLVL", "LINES", "COLUMNS", "GPG_TTY", "SSH_TTY", "TMUX", "TMUX_PANE"}
	return environ.Merge([]string{"HOME=" + a.home, "SHELL=" + a.shell}, env, stale), err
}

// login prefers an interactive shell, since keys and version managers are mostly set up in
// files that only such a shell reads. Those files are also the ones that hang or exit.
func login(ctx context.Context, shell string, env []string) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var plain []string
	var plainErr error
	failed := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-failed:
		case <-time.After(plainShellDelay):
		case <-ctx.Done():
		}
		plain, plainErr = readProfile(ctx, shell, env, false)
	}()
	full, err := readProfile(ctx, shell, env, true)
	if err == nil {
		cancel()
		<-done
		return full, nil
	}
	close(failed)
	<-done
	return plain, plainErr
}

func readProfile(ctx context.Context, shell string, env []string, interactive bool) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	mark := rand.Text()
	// Every shell family reads this alike. The exec skips logout files and the saving of history.
	script := fmt.Sprintf("echo %s-begin; /usr/bin/env -0 || /usr/bin/env; exec /bin/sh -c 'echo %[1]s-end'", mark)
	argv := []string{shell, "-l", "-c", script}
	switch family := familyOf(shell); {
	case family == csh:
		argv = argv[:2] // it takes no other flag with -l
	case family == unknownShell:
		argv[0] = "/bin/sh"
	case interactive:
		argv = []string{shell, "-l", "-i", "-c", script}
	}
	// The script is on stdin too, for csh and for a profile that execs another shell.
	out, err := capture(ctx, argv, environ.Merge(env, []string{probeVariable + "=1"}), ":\n"+script+"\n", mark+"-end\n")
	if err != nil {
		return nil, err
	}
	_, dump, ok := bytes.Cut(out, []byte(mark+"-begin\n"))
	if !ok || len(dump) == 0 {
		return nil, errors.New("printed no environment")
	}
	return parseDump(string(dump)), nil
}

// parseDump reads the output of env -0 or, where there is no such flag, of env.
func parseDump(dump string) []string {
	if end := strings.LastIndexByte(dump, 0); end >= 0 {
		return strings.Split(dump[:end], "\x00")
	}
	var env []string
	for line := range strings.SplitSeq(strings.TrimSuffix(dump, "\n"), "\n") {
		if name, _, ok := strings.Cut(line, "="); ok && name != "" && !strings.ContainsAny(name, " \t") {
			env = append(env, line)
		} else if len(env) > 0 {
			env[len(env)-1] += "\n" + line
		}
	}
	return env
}

// capture runs a program with no terminal and returns what it prints before end. It does not
// wait for the pipe to close, which an agent that the profile started may hold for good.
func capture(ctx context.Context, argv, env []string, input, end string) ([]byte, error) {
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	defer stdout.Close()
	cmd := &exec.Cmd{Path: argv[0], Args: argv, Env: env, Stdin: strings.NewReader(input), Stdout: stdout}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if home := environ.Get(env, "HOME"); filepath.IsAbs(home) && unix.Access(home+"/.", unix.X_OK) == nil {
		cmd.Dir = home
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("did not start: %w", err)
	}
	var waiter sync.WaitGroup
	defer waiter.Wait()
	waiter.Go(func() {
		_ = cmd.Wait()
		_, _ = stdout.WriteString(endOfOutput)
	})
	stop := context.AfterFunc(ctx, func() { _ = out.SetReadDeadline(time.Now()) })
	defer stop()

	text, err := readUntil(out, end)
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	_ = cmd.Process.Kill()
	_ = out.Close()
	return text, err
}

// endOfOutput follows everything that a process wrote before it exited.
const endOfOutput = "\x00\x00exited\x00\x00"

func readUntil(r *os.File, end string) ([]byte, error) {
	var text []byte
	chunk := make([]byte, 64<<10)
	for len(text) < maxLoginOutput {
		n, err := r.Read(chunk)
		from := max(0, len(text)-len(end)-len(endOfOutput))
		text = append(text, chunk[:n]...)
		switch at := bytes.Index(text[from:], []byte(end)); {
		case at >= 0:
			return text[:from+at], nil
		case bytes.Contains(text[from:], []byte(endOfOutput)):
			return nil, errors.New("exited while reading the profile")
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, errors.New("took too long to log in")
		case err != nil:
			return nil, err
		}
	}
	return nil, errors.New("printed without end")
}
