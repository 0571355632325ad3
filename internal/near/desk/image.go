package desk

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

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
