package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// progressInterval is also how long an upload runs before it shows.
	progressInterval = 500 * time.Millisecond
)

var errCancelled = errors.New("you cancelled it")

// uploadInTurn sends files after those that came before them, and pastes their far paths.
func (d *Desk) uploadInTurn(dropped drop, reason string) {
	done := make(chan struct{})
	d.mu.Lock()
	earlier := d.lastUpload
	d.lastUpload = done
	d.mu.Unlock()
	d.start(func() {
		defer close(done)
		<-earlier
		if denial := authz.CheckUpload(d.Settings().Policy); denial != nil {
			d.refuseAloud(dropped, denial)
			return
		}
		defer dropped.files.close()
		err := d.upload(dropped, reason)
		if err == nil {
			return
		}
		text := fmt.Sprintf("the upload of %s failed: %s", dropped.files, err) + abandon(dropped.place)
		if errors.Is(err, link.Lost) {
			d.Warn(text) // it shows once there is a link again
		} else {
			dropped.pane.Flash(text)
		}
		_ = d.Record(audit.Record{Event: audit.Outcome, What: audit.Failed, Method: relay.MethodUpload, SurfaceID: dropped.pane.ID.String(), Detail: text})
	})
}

// abandon gives up a place, and returns what the notice of that must add.
func abandon(place *view.Place) string {
	if dropped := place.Abandon(); dropped {
		return "; not all that you typed after it was sent"
	}
	return ""
}

func (d *Desk) upload(dropped drop, reason string) (err error) {
	pane, list := dropped.pane, dropped.files
	ctx, cancel := d.until(dropped.conn.Context())
	pane.View.OnCancel(func() { cancel(errCancelled) })
	var sent counter
	shown := make(chan bool)
	go func() { shown <- d.showProgress(ctx, pane, list, &sent) }()
	defer func() {
		pane.View.OnCancel(nil)
		cancel(nil)
		// After a failure, the painting would erase the notice of it.
		if wasShown := <-shown; wasShown && err == nil {
			pane.Repaint()
		}
	}()

	// The host keeps a file only if near ends its bytes, so a drop that stops halfway leaves none.
	var calls []link.Call[link.Empty]
	for _, f := range list {
		if err := d.Record(uploadRecord(pane, f, reason)); err != nil {
			return fmt.Errorf("it cannot be put on record: %w", err)
		}
		call := wire.UploadFile.Open(ctx, dropped.conn, wire.Upload{Name: f.name, Size: f.size})
		calls = append(calls, call)
		if err := send(call.Stream, f, &sent); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	var paths []string
	for _, call := range calls {
		path, err := receivePath(call.Stream)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		paths = append(paths, path)
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := dropped.place.Fill(view.Paste{Text: fault.ShellWords(paths), Bracketed: dropped.paste.Bracketed}); err != nil {
		return err
	}
	for _, call := range calls {
		call.Post(nil)
	}
	for _, call := range calls {
		if _, err := call.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// showProgress runs until ctx ends, and reports whether it drew anything.
func (d *Desk) showProgress(ctx context.Context, pane Pane, list files, sent *counter) bool {
	shown := false
	for syncutil.Sleep(ctx, progressInterval) {
		shown = true
		percent := 100 * sent.Load() / max(list.size(), 1)
		pane.Flash(fmt.Sprintf("uploading, %d%% of %s; what you type waits, and %s q cancels (%s)", percent, sizeText(list.size()), d.Prefix, list))
	}
	return shown
}

// counter counts what is written to it.
type counter struct{ atomic.Int64 }

func (c *counter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func send(stream *link.Stream, f file, sent *counter) error {
	n, err := io.Copy(io.MultiWriter(stream, sent), io.NewSectionReader(f.content, 0, f.size))
	if err == nil && n < f.size {
		err = errors.New("the file shrank meanwhile")
	}
	return err
}

// receivePath returns a file's path on the host, once that has all of it.
func receivePath(stream *link.Stream) (string, error) {
	path, err := link.Receive[string](stream)
	if err == nil && (!strings.HasPrefix(path, "/") || len(path) > fault.MaxPath || strings.ContainsFunc(path, unicode.IsControl)) {
		err = errors.New("the host's answer is not a path")
	}
	return path, err
}
