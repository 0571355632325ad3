package work

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"tethermux/internal/near/unpack"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/pack"
)

const (
	// progressInterval is also how long a copy runs before it shows.
	progressInterval = 500 * time.Millisecond
	// maxReason is a few lines of a terminal.
	maxReason = 600
	eraseLine = "\r\x1b[K"
)

// Get copies files from the lead's folder, and tells messages what it left out. Progress may be nil.
func Get(ctx context.Context, start Start, request unpack.Request, messages, progress io.Writer) error {
	delivery, err := unpack.Prepare(request)
	if err != nil {
		return err
	}
	defer delivery.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reason firstBytes
	process, err := start(ctx, Command{
		Argv: append([]string{"tethermux-host", pack.Command}, request.Paths...), Stderr: &reason,
		Method: MethodGet, Words: request.Paths,
	})
	if err != nil {
		return err
	}
	meter := meter{out: progress, due: time.Now().Add(progressInterval)}
	result, err := delivery.Extract(bufio.NewReader(process), meter.show)
	meter.erase()
	if err == nil || errors.Is(err, io.ErrUnexpectedEOF) { // the host may say why it stopped
		err = cmp.Or(exitError(process, &reason), err)
	}
	if err != nil {
		return fmt.Errorf("nothing was copied: %w", err)
	}
	if err := delivery.Commit(); err != nil {
		return err
	}
	return report(messages, result)
}

func exitError(process Process, reason *firstBytes) error {
	status, err := process.Wait()
	if err != nil || status == 0 {
		return err
	}
	if text := strings.TrimPrefix(strings.TrimSpace(reason.kept.String()), "tethermux-host: "); text != "" {
		return errors.New(fault.Text(text))
	}
	return fmt.Errorf("the host's half ended with status %d", status)
}

func report(messages io.Writer, result unpack.Result) error {
	for _, entry := range result.LeftOut {
		fmt.Fprintf(messages, "tethermux: left out %s: %s\n", fault.Short(entry.Path), fault.Short(entry.Reason))
	}
	if result.MoreLeftOut > 0 {
		fmt.Fprintf(messages, "tethermux: left out %d more\n", result.MoreLeftOut)
	}
	if result.Incomplete {
		return errors.New("not all could be copied")
	}
	return nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (f *firstBytes) Write(p []byte) (int, error) {
	f.kept.Write(p[:min(len(p), maxReason-f.kept.Len())])
	return len(p), nil
}

// meter shows progress on one line of a terminal.
type meter struct {
	out   io.Writer
	due   time.Time
	shown bool
}

func (m *meter) show(done, total int64) {
	if m.out == nil || time.Now().Before(m.due) {
		return
	}
	m.due = time.Now().Add(progressInterval)
	m.shown = true
	total = max(total, done, 1)
	fmt.Fprintf(m.out, "%s%d%%, %.1f of %.1f MiB", eraseLine, 100*done/total, float64(done)/(1<<20), float64(total)/(1<<20))
}

func (m *meter) erase() {
	if m.shown {
		fmt.Fprint(m.out, eraseLine)
	}
}
