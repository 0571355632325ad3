package desk

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/bridge"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// progressInterval is also how long an upload runs before it shows.
	progressInterval = 500 * time.Millisecond
	// maxPath is Linux's limit.
	maxPath = 4096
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
		if errors.Is(err, wire.ErrLinkDown) {
			d.Warn(text) // it shows once there is a link again
		} else {
			dropped.pane.Flash(text)
		}
		_ = d.Record(audit.Record{Event: audit.Outcome, What: audit.Failed, Method: relay.MethodUpload, SurfaceID: dropped.pane.ID.String(), Detail: text})
	})
}

// abandon gives up a place, and returns what the notice of that must add.
func abandon(place *bridge.Place) string {
	if dropped := place.Abandon(); dropped {
		return "; not all that you typed after it was sent"
	}
	return ""
}

func (d *Desk) upload(dropped drop, reason string) (err error) {
	pane, link, list := dropped.pane, dropped.link, dropped.files
	ctx, cancel := d.whileLinked(link)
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

	// The host keeps a file only if its stream ends well, so a drop that stops halfway leaves none.
	var streams []*wire.Stream
	defer func() {
		for _, stream := range streams {
			stream.Fail(err)
		}
	}()
	var paths []string
	for _, f := range list {
		if err := d.Record(uploadRecord(pane, f, reason)); err != nil {
			return fmt.Errorf("it cannot be put on record: %w", err)
		}
		stream, err := wire.OpenStream(link.Mux, wire.FeatureUploads, wire.Upload{Name: f.name, Size: f.size})
		if err != nil {
			return err
		}
		streams = append(streams, stream)
		path, err := send(ctx, stream, f, &sent)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		paths = append(paths, quotePath(path))
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return dropped.place.Fill(bridge.Paste{Text: strings.Join(paths, " "), Bracketed: dropped.paste.Bracketed})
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

// send returns the file's path on the host, once that has all of it.
func send(ctx context.Context, stream *wire.Stream, f file, sent *counter) (string, error) {
	stop := context.AfterFunc(ctx, func() { stream.Fail(context.Canceled) })
	defer stop()
	n, err := io.Copy(io.MultiWriter(stream, sent), io.NewSectionReader(f.content, 0, f.size))
	if err != nil {
		return "", err
	}
	if n < f.size {
		return "", errors.New("the file shrank meanwhile")
	}
	line, err := bufio.NewReader(io.LimitReader(stream, maxPath+1)).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	path, isWhole := strings.CutSuffix(line, "\n")
	if !isWhole || !strings.HasPrefix(path, "/") || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return "", errors.New("the host's answer is not a path")
	}
	return path, nil
}
