package transport

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tethermux/internal/shared/fault"
)

var errNoTerminal error = personError{errors.New("there is no terminal to ask on")}

var (
	// codePrompt finds the words with which a host asks for a one-time code.
	codePrompt = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(one.?time|[th]?otp|oath|token|(pass)?code|yubikey|securid|[2m]fa)\b`)
	})
	// codeAnswer finds a code, alone or after a password: six digits, or what a YubiKey types.
	codeAnswer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d{6}|[b-ln-v]{32})$`) })
)

// asker puts questions to the user, one at a time, and keeps in memory the reusable answers.
type asker struct {
	console  Console
	headless atomic.Bool // the first attempt found no terminal

	turn    chan struct{} // held while a question is open; guards the maps
	answers map[string]string
	// changing has the keys whose remembered answer was refused, which may be one-time codes after all.
	changing map[string]bool

	mu       sync.Mutex
	borrows  int
	tty      *os.File
	giveBack func()
}

func newAsker(console Console) *asker {
	return &asker{console: console, turn: make(chan struct{}, 1), answers: map[string]string{}, changing: map[string]bool{}}
}

func (k *asker) notice(line string) {
	if k.console != nil {
		k.console.Notice(line)
	}
}

// borrow takes the console once for all who need it.
func (k *asker) borrow() (tty *os.File, giveBack func(), err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.console == nil {
		return nil, nil, errNoTerminal
	}
	if k.borrows == 0 {
		k.tty, k.giveBack, err = k.console.Borrow()
		if err != nil {
			return nil, nil, errNoTerminal
		}
	}
	k.borrows++
	return k.tty, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.borrows--
		if k.borrows == 0 {
			k.giveBack()
		}
	}, nil
}

// question is one prompt. Its text may come from the host.
type question struct {
	text string
	echo bool
	// key, if set, is what the answer is remembered under.
	key string
	// near is set if the answer stays on this machine.
	near bool
}

// reusable reports whether a prompt asks for something that will be the same next time. A one-time
// code sent again would count as a failed login.
func reusable(prompt string) bool {
	prompt = strings.ToLower(prompt)
	if askedByNear(prompt) || strings.HasSuffix(prompt, "'s password: ") && prompt[0] != '(' {
		return true
	}
	if _, rest, ok := strings.Cut(prompt, ") "); ok && prompt[0] == '(' {
		prompt = rest // ssh puts (user@host) before a server's own prompt
	}
	return strings.TrimRight(prompt, ": ") == "password" || strings.HasPrefix(prompt, "password for ") && !codePrompt().MatchString(prompt)
}

// askedByNear reports whether a prompt is about a key file or a host key, so that its answer never reaches the host.
func askedByNear(prompt string) bool {
	prompt = strings.ToLower(prompt)
	return strings.HasPrefix(prompt, "enter passphrase for") || strings.HasPrefix(prompt, "the authenticity of host") ||
		strings.HasPrefix(prompt, "please type 'yes'")
}

// questions asks for one login. Being asked the same thing twice in it means that the answer
// was wrong.
type questions struct {
	*asker
	attempt *attempt
	// given has the keys that were answered, true if from memory. The asker's turn guards it.
	given map[string]bool
}

func (a *attempt) newQuestions() *questions {
	return &questions{asker: a.asker, attempt: a, given: map[string]bool{}}
}

func (v *questions) ask(ctx context.Context, q question) (string, error) {
	defer v.attempt.watchdog.pause()()
	v.attempt.prompted.Store(true)
	if !q.near {
		v.attempt.attended.Store(true)
	}
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if q.key == "" {
		return v.prompt(ctx, q)
	}
	replayed, repeated := v.given[q.key]
	if answer, ok := v.answers[q.key]; ok && !repeated {
		v.given[q.key] = true
		return answer, nil
	}
	delete(v.answers, q.key)
	v.given[q.key] = false
	v.changing[q.key] = v.changing[q.key] || replayed
	answer, err := v.prompt(ctx, q)
	if err == nil && (q.near || !v.changing[q.key] && !codeAnswer().MatchString(answer)) {
		v.answers[q.key] = answer
	}
	return answer, err
}

func (k *asker) prompt(ctx context.Context, q question) (string, error) {
	text := strings.Split(strings.ReplaceAll(q.text, "\r", ""), "\n")
	for i := range text {
		text[i] = fault.Text(text[i])
	}
	tty, giveBack, err := k.borrow()
	if err != nil {
		return "", err
	}
	defer giveBack()
	var answer string
	raw, err := tty.SyscallConn() // Fd would change the file's blocking mode under its owner
	if err == nil {
		_ = raw.Control(func(fd uintptr) { answer, err = readAnswer(ctx, int(fd), tty, text, q.echo) })
	}
	if err != nil && ctx.Err() == nil {
		err = permanent("run the command again to retry", "the login was cancelled")
	}
	return answer, err
}

func readAnswer(ctx context.Context, fd int, screen io.Writer, lines []string, echo bool) (answer string, err error) {
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, cooked) }()
	editor := term.NewTerminal(cancelReader{ctx, fd, screen}, "")
	if cols, rows, _ := term.GetSize(fd); cols > 0 {
		_ = editor.SetSize(cols, rows)
	}
	for _, line := range lines[:len(lines)-1] {
		_, _ = io.WriteString(screen, line+"\r\n")
	}
	if prompt := lines[len(lines)-1]; echo {
		editor.SetPrompt(prompt)
		answer, err = editor.ReadLine()
	} else {
		answer, err = editor.ReadPassword(prompt)
	}
	if err == nil || errors.Is(err, term.ErrPasteIndicator) {
		return answer, nil
	}
	_, _ = io.WriteString(screen, "\r\n")
	return "", err
}

// cancelReader is a terminal whose reads end with a context.
type cancelReader struct {
	ctx context.Context
	fd  int
	io.Writer
}

// Read takes one byte, so that what is typed ahead stays for the next reader. It uses select
// because poll does not work on macOS terminals.
func (k cancelReader) Read(p []byte) (int, error) {
	for k.ctx.Err() == nil {
		var ready unix.FdSet
		ready.Set(k.fd)
		n, err := unix.Select(k.fd+1, &ready, nil, nil, &unix.Timeval{Usec: 100_000})
		if n > 0 {
			n, err = unix.Read(k.fd, p[:1])
			if err == nil && n == 0 {
				return 0, io.EOF
			}
		}
		if n > 0 {
			return n, nil
		}
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return 0, err
		}
	}
	return 0, k.ctx.Err()
}
