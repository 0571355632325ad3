package transport

import (
	"bufio"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"tethermux/internal/near/hostbin"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

var (
	//go:embed find.sh
	findScript string
	//go:embed install.sh
	installScript string
)

// maxPreamble is the most that a host may print before its binary greets.
const maxPreamble = 16 << 20

var errNoGreeting = errors.New("the host binary did not start")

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
	return hostbin.Platform(strings.ReplaceAll(strings.ToLower(quote(uname)), " ", "/"))
}

// bootstrap turns a far sh into the host binary. The far half is find.sh and install.sh.
type bootstrap struct {
	*attempt
	pipe     pipe
	reader   *bufio.Reader
	binaries hostbin.Set
	mark     string
}

func newBootstrap(a *attempt, p pipe, binaries hostbin.Set) *bootstrap {
	return &bootstrap{
		attempt: a, pipe: p, binaries: binaries,
		reader: bufio.NewReader(io.LimitReader(p, maxPreamble)), mark: rand.Text()[:12],
	}
}

func (b *bootstrap) run() error {
	b.send(fmt.Sprintf("tm_mark=%s tm_trust=%t\n%s", b.mark, !b.reinstall, b.chooseFunc()), findScript)
	word, rest, err := b.next()
	b.finishLogin()
	if err != nil {
		return b.pipe.exitError()
	}
	b.shellAnswered = true
	b.hostAnswered() // an upload, too, should run alone
	b.watchdog.allow(stepTimeout)
	if word == "need" {
		filter, uname, _ := strings.Cut(rest, " ")
		b.uploads.Add(1)
		defer b.uploads.Add(-1)
		word, rest, err = b.install(platformOf(uname), filter == "gzip" && b.target.Kind != Local)
		if err != nil {
			return err
		}
	}
	switch word {
	case "start":
		uname, dir, _ := strings.Cut(rest, " /")
		b.route.Platform = platformOf(uname)
		b.route.Dir = quote("/" + dir)
		return b.awaitGreeting()
	case "tty":
		return permanent("take -t or --pty out of the command", "the pipe is a terminal, which would alter the bytes")
	default:
		return unexpected(word)
	}
}

func unexpected(word string) error {
	return fault.New("check that sh on the host is a POSIX shell", "the far shell answered %q", quote(word))
}

// chooseFunc is the shell function that picks the binary's folder, so that no round trip is spent on it.
func (b *bootstrap) chooseFunc() string {
	var cases strings.Builder
	add := func(pattern string, platform hostbin.Platform) {
		if binary, err := b.binaries.For(platform); err == nil {
			fmt.Fprintf(&cases, "%s) tm_id=%s;; ", pattern, binary.ID)
		}
	}
	for _, known := range unames {
		add("'"+known.uname+"'", known.platform)
	}
	add("*", hostbin.Any)
	return "tm_choose() { case $tm_os in " + cases.String() + "esac; }"
}

// send writes a script as one group, without its comments: bash reads a pipe a byte at a time.
// A write fails only if the pipe has ended, and then the next read finds out why.
func (b *bootstrap) send(settings, script string) {
	var text strings.Builder
	for line := range strings.Lines("{ " + settings + "\n" + script + "}\n") {
		line = strings.TrimLeft(line, "\t")
		if line != "\n" && line[0] != '#' {
			text.WriteString(line)
		}
	}
	_, _ = io.WriteString(b.pipe, text.String())
}

func (b *bootstrap) line() (string, error) {
	for {
		line, err := b.reader.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) {
			return string(line), err
		}
	}
}

// next returns the script's next answer.
func (b *bootstrap) next() (word, rest string, err error) {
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
		_, _ = io.WriteString(b.stderr, line)
	}
}

// awaitGreeting reads no further than the greeting, as the host binary then waits for a frame.
func (b *bootstrap) awaitGreeting() error {
	for {
		line, err := b.line()
		switch {
		case err != nil:
			_ = b.pipe.Close() // which also waits for the last of standard error
			return fault.New("run `tethermux doctor` with the same destination", "%w in %s%s", errNoGreeting, b.route.Dir, b.stderr.suffix())
		case !strings.HasSuffix(line, wire.Greeting):
		case b.reader.Buffered() > 0:
			return fault.New("have the far profile start nothing in the background that prints, unless the shell is interactive",
				"something else on the host writes to the connection")
		default:
			return nil
		}
	}
}
