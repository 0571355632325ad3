package desk

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/wire"
)

// clipboardTimeout leaves time for a permission dialog.
const clipboardTimeout = 15 * time.Second

// imageFormat is one that Claude Code takes. Its files have the mark at the offset.
type imageFormat struct {
	extension string
	offset    int
	mark      string
}

var imageFormats = []imageFormat{
	{"png", 0, "\x89PNG\r\n\x1a\n"}, {"jpg", 0, "\xff\xd8\xff"}, {"jpeg", 0, "\xff\xd8\xff"}, {"gif", 0, "GIF8"}, {"webp", 8, "WEBP"},
}

// imageExtension goes by the content, and is "" for anything else.
func imageExtension(content io.ReaderAt) string {
	var head [16]byte
	_, _ = content.ReadAt(head[:], 0) // what is missing matches no mark
	for _, format := range imageFormats {
		if bytes.HasPrefix(head[format.offset:], []byte(format.mark)) {
			return format.extension
		}
	}
	return ""
}

// isImage needs both the name and the content to say so.
func isImage(f file) bool {
	named := func(format imageFormat) bool { return strings.EqualFold(filepath.Ext(f.name), "."+format.extension) }
	return slices.ContainsFunc(imageFormats, named) && imageExtension(f.content) != ""
}

func defaultClipboardCommand() []string {
	switch {
	case runtime.GOOS == "darwin":
		return []string{"osascript", "-e", "the clipboard as «class PNGf»"}
	case os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"wl-paste", "--type", "image/png"}
	}
	return []string{"xclip", "-selection", "clipboard", "-t", "image/png", "-o"}
}

func clipboardImage(ctx context.Context, argv []string) (file, error) {
	if len(argv) == 0 {
		argv = defaultClipboardCommand()
	}
	data, err := output(ctx, argv)
	if errors.Is(err, exec.ErrNotFound) {
		return file{}, fmt.Errorf("%s is not installed; install it, or set `clipboard_image` under [desk] in config.toml", argv[0])
	}
	// osascript prints data as hex.
	if digits, ok := bytes.CutPrefix(data, []byte("«data PNGf")); ok {
		data, _ = hex.AppendDecode(nil, bytes.TrimRight(digits, "»\n"))
	}
	content := bytes.NewReader(data)
	extension := imageExtension(content)
	switch {
	case len(data) > wire.MaxUpload:
		return file{}, errTooLarge
	case err != nil:
		return file{}, fmt.Errorf("the clipboard holds no image (%s: %w)", argv[0], err)
	case extension == "":
		return file{}, errors.New("the clipboard holds no image")
	}
	return file{name: "clipboard." + extension, source: "the clipboard's image", size: content.Size(), content: content}, nil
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
