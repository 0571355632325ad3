package login

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/shared/sock"
)

const (
	// These are set only for the shell that is asked. The start-up files in shell/ use them too.
	reportVariable = "TETHERMUX_REPORT"
	fifoVariable   = "TETHERMUX_REPORT_TO"
	dirVariable    = "TETHERMUX_REPORT_DIR"
	// reportCommand means the same to every shell. The space keeps it out of most histories.
	reportCommand = ` /usr/bin/env -0 | /bin/sh -c "$` + reportVariable + `"`
	// sectionEnd separates the parts of a report. No environment holds an empty entry.
	sectionEnd = "\x00\x00\x00"
	exitMark   = sectionEnd + "exited" + sectionEnd
	// maxReport is several times what a kernel allows an environment.
	maxReport = 16 << 20
)

// reportScript is for /bin/sh, with the environment on stdin and what `claude` is as $0. It is
// one line, for csh. It reads the terminal last, so that the hang-up at the shell's end reaches
// it and not an agent that the profile started.
func reportScript() string {
	const end = `printf '\0\0\0'; `
	return `PATH=/usr/bin:/bin:$PATH; { printf '%s\n' "$0"; umask; ` + limitsScript() + end + `cat; ` + end +
		`PATH=${PATH#/usr/bin:/bin:} /usr/bin/env; ` + end + `echo end; } >"$` + fifoVariable + `" 2>/dev/null; read -r line </dev/tty`
}

// report is what a shell said about itself.
type report struct {
	env    []string
	limits Limits
	// claudeKind is "alias" or "function" if the shell has one named claude.
	claudeKind string
	// tty is the terminal that it ran on, if any.
	tty           string
	askedPassword bool
}

func parseReport(text string) (report, error) {
	sections := strings.Split(text, sectionEnd)
	if len(sections) != 3 {
		return report{}, errors.New("gave a report that cannot be read")
	}
	kind, limits, _ := strings.Cut(sections[0], "\n")
	got := report{limits: parseLimits(limits), env: strings.Split(sections[1], "\x00")}
	if sections[1] == "" { // this env has no -0
		got.env = parseLines(sections[2])
	}
	for _, word := range []string{"alias", "function"} {
		if strings.Contains(kind, " "+word) {
			got.claudeKind = word
		}
	}
	return got, nil
}

// parseLines reads the output of env, in which a value may span lines.
func parseLines(dump string) []string {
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

// reportFIFO carries a report. It has a name because csh closes inherited descriptors, and is no
// plain file because an environment holds secrets.
type reportFIFO struct {
	path           string
	reader, writer *os.File
}

func newReportFIFO() (*reportFIFO, error) {
	dir, err := sock.FarDir()
	if err != nil {
		return nil, err
	}
	f := &reportFIFO{path: filepath.Join(dir, "profile-"+rand.Text())}
	if err := syscall.Mkfifo(f.path, 0o600); err != nil {
		return nil, err
	}
	// Go does not poll a FIFO that it opens by name on macOS, and deadlines need polling.
	fd, err := syscall.Open(f.path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err == nil {
		f.reader = os.NewFile(uintptr(fd), f.path)
		f.writer, err = os.OpenFile(f.path, os.O_WRONLY, 0)
	}
	if err != nil {
		f.remove()
		return nil, err
	}
	return f, nil
}

// markExit follows everything that the shell wrote before it exited.
func (f *reportFIFO) markExit() { _, _ = f.writer.WriteString(exitMark) }

// stopReading makes any write fail that waits for room.
func (f *reportFIFO) stopReading() { _ = f.reader.Close() }

func (f *reportFIFO) remove() {
	_ = errors.Join(f.reader.Close(), f.writer.Close(), os.Remove(f.path))
}

func (f *reportFIFO) read(ctx context.Context) (report, error) {
	stop := context.AfterFunc(ctx, func() { _ = f.reader.SetReadDeadline(time.Now()) })
	defer stop()
	const end = sectionEnd + "end\n"
	var text []byte
	chunk := make([]byte, 64<<10)
	for len(text) < maxReport {
		n, err := f.reader.Read(chunk)
		from := max(0, len(text)-len(exitMark))
		text = append(text, chunk[:n]...)
		switch at := bytes.Index(text[from:], []byte(end)); {
		case at >= 0:
			return parseReport(string(text[:from+at]))
		case bytes.Contains(text[from:], []byte(exitMark)):
			return report{}, errors.New("exits before the first prompt")
		case errors.Is(err, os.ErrDeadlineExceeded):
			return report{}, context.Cause(ctx)
		case err != nil:
			return report{}, err
		}
	}
	return report{}, errors.New("printed without end")
}
