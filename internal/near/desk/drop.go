package desk

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/bridge"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var errTooLarge = fmt.Errorf("a file may have at most %d MiB", wire.MaxUpload>>20)

// file is something to upload. It is opened before the question, so that what is sent is what was asked about.
type file struct {
	// name is all that the host is told. source is for the user and the log.
	name, source string
	size         int64
	content      io.ReaderAt
	// bracketed is set if it came as a bracketed paste, so its far path must be one too.
	bracketed bool
}

type files []file

func (list files) close() {
	for _, f := range list {
		if opened, ok := f.content.(*os.File); ok {
			_ = opened.Close()
		}
	}
}

func (list files) size() (total int64) {
	for _, f := range list {
		total += f.size
	}
	return total
}

func (list files) String() string {
	if len(list) == 1 {
		return list[0].name
	}
	return fmt.Sprintf("%d files", len(list))
}

// openDropped returns nil unless the paste is nothing but regular files that can be read.
func openDropped(paste bridge.Paste) files {
	for _, paths := range readings(paste.Text) {
		var list files
		for _, path := range paths {
			f, ok := openRegular(path)
			if !ok {
				break
			}
			f.bracketed = paste.Bracketed
			list = append(list, f)
		}
		if len(list) == len(paths) {
			return list
		}
		list.close()
	}
	return nil
}

func openRegular(path string) (file, bool) {
	// Opening a device or a FIFO can itself do something.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return file{}, false
	}
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return file{}, false
	}
	opened, err := os.OpenFile(source, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return file{}, false
	}
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = opened.Close()
		return file{}, false
	}
	return file{name: filepath.Base(path), source: source, size: info.Size(), content: opened}, true
}

// Pasted reports whether it has taken a paste as a drop of files. If not, the pane gets the text.
// It runs on the terminal's reader, so that a question is open before the next key.
func (d *Desk) Pasted(pane Pane, link Link, paste bridge.Paste) bool {
	list := openDropped(paste)
	if list == nil {
		return false
	}
	policy := d.Settings().Policy
	if denial := authz.CheckUpload(policy); denial != nil {
		d.start(func() { d.refuse(pane, list, denial) })
		return false
	}
	err := link.Mux.Check(wire.FeatureUploads)
	if slices.ContainsFunc(list, func(f file) bool { return f.size > wire.MaxUpload }) {
		err = errTooLarge
	}
	allImages := !slices.ContainsFunc(list, func(f file) bool { return !isImage(f) })
	// An unmarked paste may be the end of a longer text that a host copied.
	if err == nil && policy.Uploads == authz.UploadImages && allImages && paste.Bracketed && !d.copied.mayBeFromHost(paste.Text) {
		d.uploadInTurn(pane, link, `uploads is "images"`, func() (files, error) { return list, nil })
		return true
	}
	var q question
	if err == nil {
		q, err = d.askToUpload(pane, list, paste)
	}
	if err != nil {
		pane.Flash(fmt.Sprintf("%s was not uploaded, so its path was pasted as text: %s", list, err))
		d.start(func() { d.refuse(pane, list, &relay.Error{Code: relay.CodeUnavailable, Message: err.Error()}) })
		return false
	}
	d.start(func() {
		if answer := d.awaitAnswer(q, link); answer != bridge.Yes {
			d.refuse(pane, list, declined("the user did not say yes"))
			return
		}
		d.uploadInTurn(pane, link, "the user said yes", func() (files, error) { return list, nil })
	})
	return true
}

// askToUpload names every file in the part that is never cut, or for many their folders.
func (d *Desk) askToUpload(pane Pane, list files, paste bridge.Paste) (question, error) {
	select {
	case d.asking <- struct{}{}:
	default:
		return question{}, errBusy
	}
	const maxNamed = 4
	var named, details []string
	what := ""
	for _, f := range list {
		name := f.source
		if len(list) > maxNamed {
			what = list.String() + " from "
			name = filepath.Dir(f.source)
			details = []string{strings.Join(append(details, f.name), ", ")}
		}
		if !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	text := fmt.Sprintf("upload %s%s (%s) to %s?", what, strings.Join(named, ", "), sizeText(list.size()), d.Host)
	return d.showQuestion([]Pane{pane}, bridge.Question{Text: text, Details: details, Paste: paste})
}

// refuse records that files stay here, and closes them.
func (d *Desk) refuse(pane Pane, list files, denial *relay.Error) {
	defer list.close()
	for _, f := range list {
		record := uploadRecord(pane, f, denial.Message)
		record.Decision = audit.Deny
		record.Code = denial.Code
		_ = d.Record(record) // nothing happens either way
	}
}

func uploadRecord(pane Pane, f file, reason string) audit.Record {
	return audit.Record{
		Event: audit.Decision, Decision: audit.Allow, DecidedBy: audit.ByProxy, Method: relay.MethodUpload,
		SurfaceID: pane.ID.String(), Detail: fmt.Sprintf("%s, %d bytes: %s", f.source, f.size, reason),
	}
}

// SendClipboard uploads the clipboard's image, for the key that asks for that. It does not wait.
func (d *Desk) SendClipboard(pane Pane, link Link) {
	settings := d.Settings()
	denial := authz.CheckUpload(settings.Policy)
	if err := link.Mux.Check(wire.FeatureUploads); denial == nil && err != nil {
		denial = &relay.Error{Code: relay.CodeUnavailable, Message: err.Error()}
	}
	if denial != nil {
		pane.Flash("no image was sent: " + denial.Message)
		d.start(func() { d.refuse(pane, files{{source: "the clipboard's image"}}, denial) })
		return
	}
	// The clipboard is read now, since it may change while earlier uploads run.
	read := sync.OnceValues(func() (files, error) {
		image, err := clipboardImage(d.ctx, settings.Desk.ClipboardImage)
		return files{image}, err
	})
	d.start(func() { _, _ = read() })
	d.uploadInTurn(pane, link, "the user's key", read)
}

func sizeText(n int64) string {
	switch {
	case n < 1<<10:
		return fmt.Sprintf("%d bytes", n)
	case n < 1<<20:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}
