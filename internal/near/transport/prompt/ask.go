// Package prompt puts a login's questions to the user, for the builtin client and for ssh's askpass calls.
package prompt

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/termio"
)

// ErrNoTerminal is the failure of a question that cannot be put.
var ErrNoTerminal = failure.MarkNeedsPerson(errors.New("there is no terminal to ask on"))

var (
	// codePrompt finds the words with which a host asks for a one-time code.
	codePrompt = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(one.?time|[th]?otp|oath|token|(pass)?code|yubikey|securid|[2m]fa)\b`)
	})
	// codeAnswer finds a code, alone or after a password: six digits, or what a YubiKey types.
	codeAnswer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\d{6}|[b-ln-v]{32})$`) })
)

// Console is the user's terminal, as far as connecting needs it.
type Console interface {
	// Borrow gives the terminal, in cooked mode and with no other reader, until giveBack is called.
	// It fails if there is no terminal. An Asker borrows it once at a time.
	Borrow() (tty *os.File, giveBack func(), err error)
	// Notice shows one line, which may replace the one before. It may be called while the terminal is borrowed.
	Notice(line string)
}

// Asker puts questions to the user, one at a time, and keeps in memory the reusable answers.
type Asker struct {
	console Console

	turn    chan struct{} // held while a question is open; guards the maps
	answers map[string]string
	// changing has the keys whose remembered answer was refused, which may be one-time codes after all.
	changing map[string]bool

	mu       sync.Mutex
	borrows  int
	tty      *os.File
	giveBack func()
}

// NewAsker returns one that cannot ask if console is nil.
func NewAsker(console Console) *Asker {
	return &Asker{console: console, turn: make(chan struct{}, 1), answers: map[string]string{}, changing: map[string]bool{}}
}

// Notice shows a line, if there is a console.
func (k *Asker) Notice(line string) {
	if k.console != nil {
		k.console.Notice(line)
	}
}

// Borrow takes the console once for all who need it.
func (k *Asker) Borrow() (tty *os.File, giveBack func(), err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.console == nil {
		return nil, nil, ErrNoTerminal
	}
	if k.borrows == 0 {
		k.tty, k.giveBack, err = k.console.Borrow()
		if err != nil {
			return nil, nil, ErrNoTerminal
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

// Question is one prompt. Its text may come from the host.
type Question struct {
	Text string
	// Echo is set if the answer may show as it is typed.
	Echo bool
	// Key, if set, is what the answer is remembered under.
	Key string
	// Near is set if the answer stays on this machine.
	Near bool
}

// Reusable reports whether a prompt asks for something that will be the same next time. A one-time
// code sent again would count as a failed login.
func Reusable(prompt string) bool {
	prompt = strings.ToLower(prompt)
	if askedByNear(prompt) || strings.HasSuffix(prompt, "'s password: ") && prompt[0] != '(' {
		return true
	}
	if _, rest, ok := strings.Cut(prompt, ") "); ok && prompt[0] == '(' {
		prompt = rest // ssh puts (user@host) before a server's own prompt
	}
	return strings.TrimRight(prompt, ": ") == "password" || strings.HasPrefix(prompt, "password for ") && !codePrompt().MatchString(prompt)
}

// MentionsCode reports whether a text has the words with which a host asks for a one-time code.
func MentionsCode(text string) bool { return codePrompt().MatchString(text) }

// askedByNear reports whether a prompt is about a key file or a host key, so that its answer never reaches the host.
func askedByNear(prompt string) bool {
	prompt = strings.ToLower(prompt)
	return strings.HasPrefix(prompt, "enter passphrase for") || strings.HasPrefix(prompt, "the authenticity of host") ||
		strings.HasPrefix(prompt, "please type 'yes'")
}

// Questions asks for one login. Being asked the same thing twice in it means that the answer
// was wrong.
type Questions struct {
	*Asker
	asking func(Question) (over func())
	// given has the keys that were answered, true if from memory. The asker's turn guards it.
	given map[string]bool
}

// Begin starts the questions of one login. asking is called before each, and what it returns once that is over.
func (k *Asker) Begin(asking func(q Question) (over func())) *Questions {
	return &Questions{Asker: k, asking: asking, given: map[string]bool{}}
}

// Ask returns the answer, from memory if it may.
func (v *Questions) Ask(ctx context.Context, q Question) (string, error) {
	defer v.asking(q)()
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if q.Key == "" {
		return v.prompt(ctx, q)
	}
	replayed, repeated := v.given[q.Key]
	if answer, ok := v.answers[q.Key]; ok && !repeated {
		v.given[q.Key] = true
		return answer, nil
	}
	delete(v.answers, q.Key)
	v.given[q.Key] = false
	v.changing[q.Key] = v.changing[q.Key] || replayed
	answer, err := v.prompt(ctx, q)
	if err == nil && (q.Near || !v.changing[q.Key] && !codeAnswer().MatchString(answer)) {
		v.answers[q.Key] = answer
	}
	return answer, err
}

func (k *Asker) prompt(ctx context.Context, q Question) (string, error) {
	text := strings.Split(strings.ReplaceAll(q.Text, "\r", ""), "\n")
	for i := range text {
		text[i] = fault.Text(text[i])
	}
	tty, giveBack, err := k.Borrow()
	if err != nil {
		return "", err
	}
	defer giveBack()
	var answer string
	raw, err := tty.SyscallConn() // Fd would change the file's blocking mode under its owner
	if err == nil {
		_ = raw.Control(func(fd uintptr) { answer, err = readAnswer(ctx, int(fd), tty, text, q.Echo) })
	}
	if err != nil && ctx.Err() == nil {
		err = failure.Permanent("run the command again to retry", "the login was cancelled")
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

// Read takes one byte, so that what is typed ahead stays for the next reader.
func (k cancelReader) Read(p []byte) (int, error) {
	for k.ctx.Err() == nil {
		ready, err := termio.AwaitInput(k.fd, 100*time.Millisecond)
		var n int
		if ready {
			n, err = unix.Read(k.fd, p[:1])
		}
		switch {
		case n > 0:
			return n, nil
		case ready && err == nil:
			return 0, io.EOF
		case err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN):
			return 0, err
		}
	}
	return 0, k.ctx.Err()
}

// HintUnknownHost is the way out when a host key cannot be confirmed.
const HintUnknownHost = "connect once from a terminal, or add the host's key to known_hosts"

// ErrUnknownKey is the failure of the question about a new host key when there is no terminal.
var ErrUnknownKey = failure.Permanent(HintUnknownHost, "the host key is not known, and %w", ErrNoTerminal)

// Unasked returns the error for a question when there is no terminal.
func (q Question) Unasked() error {
	if strings.Contains(q.Text, "The authenticity of host") {
		return ErrUnknownKey
	}
	return failure.Permanent("run this in a terminal, or load a key with ssh-add", "the login asks %q, and %w", failure.Quote(q.Text), ErrNoTerminal)
}
