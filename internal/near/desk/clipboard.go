package desk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"tethermux/authz"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

const (
	// clipboardTimeout leaves time for a permission dialog.
	clipboardTimeout = 15 * time.Second
	clipboardSource  = "the clipboard's image"
	// macClipboard looks for a file first, since Finder offers a copied file's icon as the image.
	macClipboard = `if (clipboard info for «class furl») is not {} then return POSIX path of (the clipboard as «class furl»)
the clipboard as «class PNGf»`
)

var errNoImage = errors.New("the clipboard holds no image")

// SendClipboard uploads the clipboard's image or copied files, for the key that asks for that. It does not wait.
func (d *Desk) SendClipboard(pane Pane, conn *link.Conn) {
	dropped := drop{pane: pane, conn: conn, place: pane.View.Reserve(), files: files{{name: clipboardSource, source: clipboardSource}}}
	if denial := d.checkUpload(dropped); denial != nil {
		d.refuseAloud(dropped, denial)
		return
	}
	d.start(func() {
		var err error
		dropped.files, err = readClipboard(d.ctx, d.Settings().Desk.ClipboardImage)
		switch {
		case err != nil:
			pane.Flash("nothing was sent: " + err.Error() + abandon(dropped.place))
		case dropped.files[0].source == clipboardSource:
			d.uploadInTurn(dropped, "the user's key")
		default:
			// Some clipboard tools print plain text whatever type is asked for, and a host can set that.
			d.offer(dropped, runtime.GOOS == "darwin" && len(d.Settings().Desk.ClipboardImage) == 0)
		}
	})
}

// hintAtClipboard names the key that sends the clipboard, to a user who has just tried to paste an image.
func (d *Desk) hintAtClipboard(pane Pane) {
	settings := d.Settings()
	if d.Local || authz.CheckUpload(settings.Policy) != nil {
		return
	}
	if wasLooking := d.lookingAtClipboard.Swap(true); wasLooking {
		return
	}
	d.start(func() {
		list, err := readClipboard(d.ctx, settings.Desk.ClipboardImage)
		defer list.close()
		// With no tool to tell, the hint is given once.
		cannotTell := errors.Is(err, exec.ErrNotFound)
		if err == nil || cannotTell {
			pane.Flash(fmt.Sprintf("%s cannot see your clipboard; %s v sends it an image from there", d.Host, d.Prefix))
		}
		d.lookingAtClipboard.Store(cannotTell)
	})
}

// clipboardCommands returns the programs to try in turn.
func clipboardCommands(configured []string) [][]string {
	switch {
	case len(configured) > 0:
		return [][]string{configured}
	case runtime.GOOS == "darwin":
		return [][]string{{"osascript", "-e", macClipboard}}
	case os.Getenv("WAYLAND_DISPLAY") != "":
		return [][]string{{"wl-paste", "--type", "image/png"}, {"wl-paste", "--type", "text/uri-list"}}
	}
	return [][]string{{"xclip", "-selection", "clipboard", "-t", "image/png", "-o"}, {"xclip", "-selection", "clipboard", "-t", "text/uri-list", "-o"}}
}

// readClipboard returns the clipboard's image, or the files that were copied in a file manager.
func readClipboard(ctx context.Context, configured []string) (list files, err error) {
	for _, argv := range clipboardCommands(configured) {
		list, err = readClipboardWith(ctx, argv)
		if !errors.Is(err, errNoImage) {
			break
		}
	}
	return list, err
}

func readClipboardWith(ctx context.Context, argv []string) (files, error) {
	data, err := output(ctx, argv)
	// osascript prints data as hex.
	if digits, ok := bytes.CutPrefix(data, []byte("«data PNGf")); ok {
		data, _ = hex.AppendDecode(nil, bytes.TrimRight(digits, "»\n"))
	}
	content := bytes.NewReader(data)
	extension := imageExtension(content)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%w; install it, or set `clipboard_image` under [desk] in config.toml", err)
	case len(data) > wire.MaxUpload:
		return nil, errTooLarge
	case err != nil:
		return nil, fmt.Errorf("%w (%s: %w)", errNoImage, argv[0], err)
	case extension != "":
		return files{{name: "clipboard." + extension, source: clipboardSource, size: content.Size(), content: content}}, nil
	}
	list, err := openDropped(string(data))
	if list == nil {
		return nil, cmp.Or(err, errNoImage)
	}
	return list, nil
}

// output reads at most one byte more than an upload may have.
func output(ctx context.Context, argv []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, clipboardTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = pipe.Close() })
	defer stop()
	data, err := io.ReadAll(io.LimitReader(pipe, wire.MaxUpload+1))
	_ = pipe.Close()
	return data, errors.Join(err, cmd.Wait())
}
