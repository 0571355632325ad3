// Package install turns a far sh into the host binary, which it uploads if the host lacks it.
// The far half is find.sh and install.sh.
package install

import (
	"bufio"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"tethermux/internal/near/hostbin"
	"tethermux/internal/near/transport/failure"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

var (
	//go:embed find.sh
	findScript string
	//go:embed install.sh
	installScript string
)

// PlainCommand means the same in bash, zsh, fish, tcsh and dash.
const PlainCommand = "exec sh"

// maxPreamble is the most that a host may print before its binary says that it is ready.
const maxPreamble = 16 << 20

var (
	// ErrNoShell means that the pipe ended before sh answered.
	ErrNoShell = errors.New("sh did not answer")
	// ErrNotReady means that the host binary was run, but never spoke.
	ErrNotReady = errors.New("the host binary did not start")
)

// unames maps the output of `uname -sm` to platforms.
var unames = []struct {
	uname    string
	platform hostbin.Platform
}{
	{"Linux x86_64", "linux/amd64"},
	{"Linux aarch64", "linux/arm64"},
	{"Linux arm64", "linux/arm64"},
	{"Darwin x86_64", "darwin/amd64"},
	{"Darwin arm64", "darwin/arm64"},
}

func platformOf(uname string) hostbin.Platform {
	for _, known := range unames {
		if known.uname == uname {
			return known.platform
		}
	}
	return hostbin.Platform(strings.ReplaceAll(strings.ToLower(failure.Quote(uname)), " ", "/"))
}

// Options say what to start, and whom to tell. Every field but the flags must be set.
type Options struct {
	// Host names the host to the user, in the lines that go to Notice.
	Host     string
	Notice   func(line string)
	Binaries hostbin.Set
	// Reinstall does not trust a binary that is in place. Compress uses gzip if the host has it.
	Reinstall, Compress bool
	// Stderr is that of the pipe.
	Stderr *failure.Tail
	// Answered is called when sh has first answered, and Moved each time that the host takes more of an upload.
	Answered, Moved func()
	// Uploads counts the uploads that are under way.
	Uploads *atomic.Int32
}

// Result says where the host binary runs from.
type Result struct {
	Platform hostbin.Platform
	Dir      string
	Uploaded bool
}

// Bootstrap starts the host binary, once.
type Bootstrap struct {
	Options
	result Result
	pipe   io.ReadWriteCloser
	reader *bufio.Reader
	mark   string
	// settings are what find.sh needs set.
	settings string
	// ahead is set while the host may act on the frames in the command.
	ahead bool
}

// New returns what starts the host binary on one connection.
func New(o Options) *Bootstrap {
	b := &Bootstrap{Options: o, mark: rand.Text()[:12]}
	b.settings = fmt.Sprintf("tm_mark=%s tm_trust=%t\n%s", b.mark, !b.Reinstall, b.chooseFunc())
	return b
}

// Command is for a login shell. It starts a host binary that is in place, and otherwise ends as PlainCommand does.
//
// sshd takes no input until a round trip after the command. So the command has the script too, and the host
// binary skips the copy on its input. That copy serves a host which puts a shell in place of any command.
func (b *Bootstrap) Command(ahead wire.Ahead) string {
	b.ahead = ahead != ""
	var escaped strings.Builder
	// These four are all that fish and tcsh treat differently from sh, in single quotes.
	for _, c := range []byte(group(fmt.Sprintf("tm_unread=%d tm_ahead=%s %s", len(b.firstInput()), ahead, b.settings), findScript)) {
		if strings.IndexByte("\n'\\!", c) >= 0 {
			fmt.Fprintf(&escaped, `\0%03o`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return `exec sh -c 'eval "$(printf %b "$0")"; ` + PlainCommand + `' '` + escaped.String() + `'`
}

func (b *Bootstrap) firstInput() string { return group("tm_unread= tm_ahead= "+b.settings, findScript) }

// Start returns once the host binary is ready on a pipe to a far sh. After an error the pipe may be closed.
func (b *Bootstrap) Start(pipe io.ReadWriteCloser) (Result, error) {
	b.pipe, b.reader = pipe, bufio.NewReader(io.LimitReader(pipe, maxPreamble))
	err := b.run()
	return b.result, err
}

// MayHaveActed reports whether the command has frames that the host may have acted on.
func (b *Bootstrap) MayHaveActed() bool { return b.ahead }

// Answers returns the bytes that Start has read past the ready line. They answer the frames in the command.
func (b *Bootstrap) Answers() []byte {
	answers, _ := b.reader.Peek(b.reader.Buffered())
	return answers
}

func (b *Bootstrap) run() error {
	b.send(b.firstInput())
	word, rest, err := b.next()
	if err != nil {
		return ErrNoShell
	}
	b.Answered()
	if word == "need" {
		b.ahead = false
		filter, uname, _ := strings.Cut(rest, " ")
		b.Uploads.Add(1)
		defer b.Uploads.Add(-1)
		word, rest, err = b.install(platformOf(uname), filter == "gzip" && b.Compress)
		if err != nil {
			return err
		}
	}
	switch word {
	case "start":
		uname, dir, _ := strings.Cut(rest, " /")
		b.result.Platform = platformOf(uname)
		b.result.Dir = failure.Quote("/" + dir)
		return b.awaitReadyLine()
	case "tty":
		return failure.Permanent("take -t or --pty out of the command", "the pipe is a terminal, which would alter the bytes")
	default:
		return unexpected(word)
	}
}

func unexpected(word string) error {
	return fault.New("check that sh on the host is a POSIX shell", "the host's shell answered %q", failure.Quote(word))
}

// chooseFunc is the shell function that picks the binary's folder, so that no round trip is spent on it.
func (b *Bootstrap) chooseFunc() string {
	var cases strings.Builder
	add := func(pattern string, platform hostbin.Platform) {
		if binary, err := b.Binaries.For(platform); err == nil {
			fmt.Fprintf(&cases, "%s) tm_id=%s;; ", pattern, binary.ID)
		}
	}
	for _, known := range unames {
		add("'"+known.uname+"'", known.platform)
	}
	add("*", hostbin.Any)
	return "tm_choose() { case $tm_os in " + cases.String() + "esac; }"
}

// group makes one command of a script, without its comments: bash reads a pipe a byte at a time.
func group(settings, script string) string {
	var text strings.Builder
	for line := range strings.Lines("{ " + settings + "\n" + script + "}\n") {
		line = strings.TrimLeft(line, "\t")
		if line != "\n" && line[0] != '#' {
			text.WriteString(line)
		}
	}
	return text.String()
}

// send fails only if the pipe has ended, and then the next read finds out why.
func (b *Bootstrap) send(script string) { _, _ = io.WriteString(b.pipe, script) }

func (b *Bootstrap) line() (string, error) {
	for {
		line, err := b.reader.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) {
			return string(line), err
		}
	}
}

// next returns the script's next answer.
func (b *Bootstrap) next() (word, rest string, err error) {
	for {
		line, err := b.line()
		if err != nil {
			return "", "", err
		}
		if answer, ok := strings.CutPrefix(line, b.mark+" "); ok {
			if strings.HasSuffix(answer, "\r\n") {
				return "tty", "", nil
			}
			word, rest, _ = strings.Cut(strings.TrimSuffix(answer, "\n"), " ")
			return word, rest, nil
		}
		// A shell that refuses the login, such as nologin, says so on its standard output.
		_, _ = io.WriteString(b.Stderr, line)
	}
}

// awaitReadyLine reads no further than that line, as the host binary then waits for a frame.
func (b *Bootstrap) awaitReadyLine() error {
	for {
		line, err := b.line()
		switch {
		case err != nil:
			_ = b.pipe.Close() // Closing also waits for the last of standard error.
			return fault.New("run `tethermux doctor` with the same destination", "%w in %s%s", ErrNotReady, b.result.Dir, b.Stderr.Suffix())
		case !strings.HasSuffix(line, wire.ReadyLine):
		case b.reader.Buffered() > 0 && !b.ahead:
			return fault.New("have your profile on the host start nothing in the background that prints, unless the shell is interactive",
				"something else on the host writes to the connection")
		default:
			return nil
		}
	}
}
