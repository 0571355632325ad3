package transport

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tethermux/internal/shared/fault"
)

var errNoTerminal = errors.New("there is no terminal to ask on")

// asker puts questions to the user, one at a time, and keeps in memory the answers that last.
type asker struct {
	console  Console
	headless atomic.Bool // the first attempt found no terminal

	turn    chan struct{} // held while a question is open; guards answers
	answers map[string]string

	mu       sync.Mutex
	borrows  int
	tty      *os.File
	giveBack func()
}

func newAsker(console Console) *asker {
	return &asker{console: console, turn: make(chan struct{}, 1), answers: map[string]string{}}
}

func (k *asker) notice(line string) {
	if k.console != nil {
		k.console.Notice(line)
	}
}

// borrow shares one loan of the console among all who need it.
func (k *asker) borrow() (tty *os.File, giveBack func(), err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.console == nil {
		return nil, nil, errNoTerminal
	}
	if k.borrows == 0 {
		if k.tty, k.giveBack, err = k.console.Borrow(); err != nil {
			return nil, nil, errNoTerminal
		}
	}
	k.borrows++
	return k.tty, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.borrows--; k.borrows == 0 {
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
}

// reusable reports whether a prompt asks for something that will be the same next time. A one-time
// code sent again would count as a failed login.
func reusable(prompt string) bool {
	prompt = strings.ToLower(prompt)
	if strings.HasPrefix(prompt, "enter passphrase for") || strings.HasPrefix(prompt, "the authenticity of host") ||
		strings.HasSuffix(prompt, "'s password: ") {
		return true
	}
	if _, rest, ok := strings.Cut(prompt, ") "); ok && prompt[0] == '(' {
		prompt = rest // ssh puts (user@host) before a server's own prompt
	}
	return strings.TrimRight(prompt, ": ") == "password" || strings.HasPrefix(prompt, "password for ")
}

// questions is one login's questions. Being asked the same thing twice in it means that the answer
// was wrong.
type questions struct {
	*asker
	watchdog *watchdog
	given    map[string]bool // guarded by turn
}

func (a *attempt) newQuestions() *questions {
	return &questions{asker: a.asker, watchdog: a.watchdog, given: map[string]bool{}}
}

func (v *questions) ask(ctx context.Context, q question) (string, error) {
	defer v.watchdog.pause()()
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if q.key == "" {
		return v.prompt(ctx, q)
	}
	if answer, ok := v.answers[q.key]; ok && !v.given[q.key] {
		v.given[q.key] = true
		return answer, nil
	}
	delete(v.answers, q.key)
	answer, err := v.prompt(ctx, q)
	if err == nil {
		v.answers[q.key], v.given[q.key] = answer, true
	}
	return answer, err
}

func (k *asker) prompt(ctx context.Context, q question) (string, error) {
	text := strings.Split(strings.ReplaceAll(q.text, "\r", ""), "\n")
	for i := range text {
		text[i] = fault.Text(text[i])
	}
	last := text[len(text)-1]
	tty, giveBack, err := k.borrow()
	if err != nil {
		return "", err
	}
	defer giveBack()
	answer, err := readAnswer(ctx, tty, text[:len(text)-1], last, q.echo)
	if err != nil && ctx.Err() == nil {
		err = permanent("run the command again to retry", "the login was cancelled")
	}
	return answer, err
}

func readAnswer(ctx context.Context, tty *os.File, preamble []string, prompt string, echo bool) (string, error) {
	raw, err := tty.SyscallConn() // Fd would change the file's blocking mode under its owner
	if err != nil {
		return "", err
	}
	var answer string
	failed := raw.Control(func(fd uintptr) {
		var cooked *term.State
		if cooked, err = term.MakeRaw(int(fd)); err != nil {
			return
		}
		defer func() { _ = term.Restore(int(fd), cooked) }()
		editor := term.NewTerminal(cancelReader{ctx, int(fd), tty}, "")
		if cols, rows, _ := term.GetSize(int(fd)); cols > 0 {
			_ = editor.SetSize(cols, rows)
		}
		for _, line := range preamble {
			_, _ = io.WriteString(tty, line+"\r\n")
		}
		if echo {
			editor.SetPrompt(prompt)
			answer, err = editor.ReadLine()
		} else {
			answer, err = editor.ReadPassword(prompt)
		}
		if errors.Is(err, term.ErrPasteIndicator) {
			err = nil
		} else if err != nil {
			_, _ = io.WriteString(tty, "\r\n")
		}
	})
	return answer, errors.Join(failed, err)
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
			if n, err = unix.Read(k.fd, p[:1]); n > 0 {
				return n, nil
			} else if err == nil {
				return 0, io.EOF
			}
		}
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return 0, err
		}
	}
	return 0, k.ctx.Err()
}
