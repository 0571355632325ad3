package work

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"io"
	"os"
	"syscall"
	"unicode"
)

//go:embed diff.sh
var diffScript string

// DiffOptions say what to show, and where.
type DiffOptions struct {
	Pane    string
	GitArgs []string
	Stdout  io.Writer
	Stderr  io.Writer
	// OnTerminal has the diff made safe to show, and paged. Otherwise Stdout gets the exact bytes, for git apply.
	OnTerminal bool
}

// Diff shows what is not committed in a pane's worktree, and returns git's exit status.
func Diff(ctx context.Context, start Start, o DiffOptions) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process, err := start(ctx, Command{
		Pane: o.Pane, Argv: append([]string{"sh", "-c", diffScript, "diff"}, o.GitArgs...), Stderr: o.Stderr,
		Method: MethodDiff, Words: o.GitArgs,
	})
	if err != nil {
		return 1, err
	}
	if o.OnTerminal {
		pager := &pager{terminal: o.Stdout}
		err = writeDiff(pager, process, os.Getenv("NO_COLOR") == "")
		if failure := pager.Close(); failure != nil {
			return 1, failure
		}
		if errors.Is(err, syscall.EPIPE) { // the user has left the pager
			return 0, nil
		}
	} else {
		_, err = io.Copy(o.Stdout, process)
	}
	if err != nil {
		return 1, err
	}
	return process.Wait()
}

// Git's own colours.
const (
	bold  = "\x1b[1m"
	cyan  = "\x1b[36m"
	green = "\x1b[32m"
	red   = "\x1b[31m"
	plain = "\x1b[m"
)

// diffPart is where in a diff a line is. The zero value is before the first file, as in a --stat.
type diffPart int

const (
	inHeader diffPart = iota + 1
	inHunk
)

// writeDiff copies a diff for a terminal. Control characters are shown and not dropped, since a
// reviewer must see all that is in a file.
func writeDiff(to io.Writer, from io.Reader, coloured bool) error {
	in, out := bufio.NewReader(from), bufio.NewWriter(to)
	var part diffPart
	var err error
	for err == nil {
		var style string
		start, _ := in.Peek(len("diff ")) // copyLine meets the same error
		part, style = styleOf(part, string(start))
		if !coloured {
			style = ""
		}
		err = copyLine(out, in, style)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, out.Flush())
}

func styleOf(before diffPart, start string) (diffPart, string) {
	switch {
	case start == "":
		return before, ""
	case start == "diff ":
		return inHeader, bold
	case before != 0 && start[0] == '@':
		return inHunk, cyan
	case before == inHeader:
		return inHeader, bold
	case before == inHunk && start[0] == '+':
		return inHunk, green
	case before == inHunk && start[0] == '-':
		return inHunk, red
	}
	return before, ""
}

// copyLine holds no line in memory, as one may be as long as a file.
func copyLine(out *bufio.Writer, in *bufio.Reader, style string) error {
	_, failure := out.WriteString(style)
	r, _, err := in.ReadRune()
	for ; err == nil && failure == nil && r != '\n'; r, _, err = in.ReadRune() {
		switch {
		case r < ' ' && r != '\t':
			_, failure = out.Write([]byte{'^', byte(r) + '@'})
		case r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			_, failure = out.WriteRune(unicode.ReplacementChar)
		default:
			_, failure = out.WriteRune(r)
		}
	}
	if style != "" {
		_, _ = out.WriteString(plain) // a failure lasts, and Flush reports it
	}
	if err != nil {
		return err
	}
	return out.WriteByte('\n')
}
