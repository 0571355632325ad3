package desk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/link"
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

// openDropped returns the files that a paste names. If it names things on this machine that cannot all
// be uploaded, the error says why. For any other text it returns neither.
func openDropped(text string) (files, error) {
	var firstErr error
	for _, paths := range readings(text) {
		if slices.ContainsFunc(paths, isAbsent) {
			continue
		}
		list, err := openAll(paths)
		if err == nil {
			return list, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && !errors.Is(err, fs.ErrPermission)
}

func openAll(paths []string) (list files, err error) {
	if len(paths) > maxFiles {
		return nil, fmt.Errorf("a drop may have at most %d files", maxFiles)
	}
	for _, path := range paths {
		f, err := openRegular(path)
		if err != nil {
			list.close()
			return nil, err
		}
		list = append(list, f)
	}
	return list, nil
}

func openRegular(path string) (file, error) {
	notRegular := fmt.Errorf("%s is not a regular file", filepath.Base(path))
	// Opening a device or a FIFO can itself do something.
	switch info, err := os.Stat(path); {
	case err != nil:
		return file{}, err
	case info.IsDir():
		return file{}, fmt.Errorf("%s is a folder; drop its files, or an archive of it", filepath.Base(path))
	case !info.Mode().IsRegular():
		return file{}, notRegular
	}
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return file{}, err
	}
	opened, err := os.OpenFile(source, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return file{}, err
	}
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = opened.Close()
		return file{}, notRegular
	}
	return file{name: filepath.Base(path), source: source, size: info.Size(), content: opened}, nil
}

// drop is files on their way to a pane.
type drop struct {
	pane Pane
	// conn is nil if there was no link.
	conn  *link.Conn
	place *view.Place
	files files
	// paste is what the pane gets if they are not uploaded. It is empty for the clipboard's files.
	paste view.Paste
}

// Pasted reports whether it has taken a paste as a drop of files. If not, the pane gets the text.
// It runs on the terminal's reader, so that a question is open before the next key.
func (d *Desk) Pasted(pane Pane, conn *link.Conn, paste view.Paste) bool {
	if paste.Text == "" {
		d.hintAtClipboard(pane)
		return false
	}
	list, err := openDropped(paste.Text)
	if err != nil {
		pane.Flash("nothing was uploaded, so the path was pasted as text: " + err.Error())
	}
	if list == nil {
		return false
	}
	// An unmarked paste may be the end of a longer text that a host copied.
	isUsers := paste.Bracketed && !d.copied.mayBeFromHost(paste.Text)
	d.offer(drop{pane: pane, conn: conn, place: pane.View.Reserve(), files: list, paste: paste}, isUsers)
	return true
}

// offer uploads files after a rule or a yes. isUsers is false if a host may have chosen them. It does not wait.
func (d *Desk) offer(dropped drop, isUsers bool) {
	if denial := d.checkUpload(dropped); denial != nil {
		d.refuseAloud(dropped, denial)
		return
	}
	allImages := !slices.ContainsFunc(dropped.files, func(f file) bool { return !isImage(f) })
	if d.Settings().Policy.Uploads == authz.UploadImages && allImages && isUsers {
		d.uploadInTurn(dropped, `uploads is "images"`)
		return
	}
	q, err := d.askToUpload(dropped.pane, dropped.files)
	if err != nil {
		d.refuseAloud(dropped, unavailable(err))
		return
	}
	d.start(func() {
		if answer := d.awaitAnswer(dropped.conn.Context(), q); answer == view.Yes {
			d.uploadInTurn(dropped, "the user said yes")
		} else {
			d.refuse(dropped, declined("the user did not say yes"))
		}
	})
}

// checkUpload returns why files cannot be sent just now, or nil.
func (d *Desk) checkUpload(dropped drop) *relay.Error {
	if denial := authz.CheckUpload(d.Settings().Policy); denial != nil {
		return denial
	}
	if slices.ContainsFunc(dropped.files, func(f file) bool { return f.size > wire.MaxUpload }) {
		return unavailable(errTooLarge)
	}
	if dropped.conn == nil {
		return unavailable(errors.New("the connection to the host is down"))
	}
	return nil
}

func unavailable(err error) *relay.Error {
	return &relay.Error{Code: relay.CodeUnavailable, Message: err.Error()}
}

// askToUpload names every file in the part that is never cut, or for many their folders.
func (d *Desk) askToUpload(pane Pane, list files) (question, error) {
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
	return d.showQuestion([]Pane{pane}, view.Question{Text: text, Details: details, KeyDeclines: true})
}

// refuse gives the pane the paste as it was, records that the files stay here, and closes them.
func (d *Desk) refuse(dropped drop, denial *relay.Error) {
	_ = dropped.place.Fill(dropped.paste) // with no link, any key is lost, and the user is told of that
	d.start(func() {
		defer dropped.files.close()
		for _, f := range dropped.files {
			record := uploadRecord(dropped.pane, f, denial.Message)
			record.Decision = audit.Deny
			record.Code = denial.Code
			_ = d.Record(record) // nothing happens either way
		}
	})
}

func (d *Desk) refuseAloud(dropped drop, denial *relay.Error) {
	text, pasted := fmt.Sprintf("%s was not uploaded", dropped.files), ", so its path was pasted as text"
	if len(dropped.files) > 1 {
		text, pasted = fmt.Sprintf("%s were not uploaded", dropped.files), ", so their paths were pasted as text"
	}
	if dropped.paste.Text != "" {
		text += pasted
	}
	dropped.pane.Flash(text + ": " + denial.Message)
	d.refuse(dropped, denial)
}

func uploadRecord(pane Pane, f file, reason string) audit.Record {
	return audit.Record{
		Event: audit.Decision, Decision: audit.Allow, DecidedBy: audit.ByProxy, Method: relay.MethodUpload,
		SurfaceID: pane.ID.String(), Detail: fmt.Sprintf("%s, %d bytes: %s", f.source, f.size, reason),
	}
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
