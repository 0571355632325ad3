package login

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
)

const (
	loginTimeout = 6 * time.Second
	// loginPatience is how long an interactive shell has before a plain one is tried beside it.
	loginPatience = 2 * time.Second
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
		env, err = own, fault.New("have the profile skip slow or interactive steps when $"+probeVariable+" is set",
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
	failed, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-failed:
		case <-time.After(loginPatience):
		case <-ctx.Done():
		}
		plain, plainErr = askShell(ctx, shell, env, false)
	}()
	full, err := askShell(ctx, shell, env, true)
	if err == nil {
		cancel()
		<-done
		return full, nil
	}
	close(failed)
	<-done
	return plain, plainErr
}

func askShell(ctx context.Context, shell string, env []string, interactive bool) ([]string, error) {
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
	case family == foreign:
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
	process, out, err := startPiped(argv, env, input)
	if err != nil {
		return nil, fmt.Errorf("did not start: %w", err)
	}
	defer out.Close()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_, _ = process.Wait()
		_, _ = out.child.WriteString(endOfOutput)
	}()
	stop := context.AfterFunc(ctx, func() { _ = out.SetReadDeadline(time.Now()) })
	defer stop()

	text, err := readUntil(out.File, end)
	if err != nil {
		_ = syscall.Kill(-process.Pid, syscall.SIGKILL)
	}
	_ = process.Kill()
	_ = out.File.Close()
	<-exited
	return text, err
}

// endOfOutput follows everything that a process wrote before it exited.
const endOfOutput = "\x00\x00exited\x00\x00"

// output is a pipe of which we keep both ends.
type output struct {
	*os.File
	child *os.File
}

func (o output) Close() error { return errors.Join(o.File.Close(), o.child.Close()) }

func startPiped(argv, env []string, input string) (_ *os.Process, out output, err error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, out, err
	}
	defer stdin.Close()
	_, _ = feed.WriteString(input) // far less than a pipe holds
	_ = feed.Close()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, out, err
	}
	defer null.Close()
	if out.File, out.child, err = os.Pipe(); err != nil {
		return nil, out, err
	}
	attr := &os.ProcAttr{Env: env, Files: []*os.File{stdin, out.child, null}, Sys: &syscall.SysProcAttr{Setsid: true}}
	if home := environ.Get(env, "HOME"); filepath.IsAbs(home) && enterable(home) == nil {
		attr.Dir = home
	}
	process, err := os.StartProcess(argv[0], argv, attr)
	if err != nil {
		_ = out.Close()
	}
	return process, out, err
}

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

func writable(path string) error  { return syscall.Access(path, 2) }
func enterable(path string) error { return syscall.Access(path+"/.", 1) }
