package hostbin

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tethermux/internal/shared/atomicfile"
)

// An archive is a gzip file whose comment holds the SHA-256 and size of its content, so that
// neither needs decompressing and one rename replaces both.

// ArchiveDir is the folder of this package that the build tag embedhost embeds.
const ArchiveDir = "embedded"

func archiveName(platform Platform) string {
	return strings.ReplaceAll(string(platform), "/", "-") + ".gz"
}

func archive(binary []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, level) // fails only for an unknown level
	w.Comment = fmt.Sprintf("%s %d", digest(binary), len(binary))
	_, _ = w.Write(binary) // a bytes.Buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

// describe returns an archive's payload without its data.
func describe(files fs.FS, name string) (Payload, error) {
	file, err := files.Open(name)
	if err != nil {
		return Payload{}, err
	}
	defer func() { _ = file.Close() }()
	r, err := gzip.NewReader(file)
	if err != nil {
		return Payload{}, fmt.Errorf("%s: %w", name, err)
	}
	var payload Payload
	if _, err := fmt.Sscanf(r.Comment, "%s %d", &payload.SHA256, &payload.Size); err != nil || len(payload.SHA256) != 64 {
		return Payload{}, fmt.Errorf("%s does not record its hash and size", name)
	}
	return payload, nil
}

func fromArchives(files fs.FS) (Set, error) {
	var set Set
	for _, platform := range Platforms() {
		name := path.Join(ArchiveDir, archiveName(platform))
		described, err := describe(files, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		load := func(compress bool) (payload Payload, err error) {
			payload = described
			payload.Data, err = fs.ReadFile(files, name)
			if err == nil && !compress {
				payload.Data, err = extract(payload.Data)
			}
			return payload, err
		}
		set = append(set, Binary{Platform: platform, ID: described.SHA256[:idLength], Origin: "embedded", load: load})
	}
	return set, nil
}

func extract(archive []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// WriteArchive stores a binary in dir for embedding, unless the same one is there already.
// Callers must not overlap.
func WriteArchive(dir string, platform Platform, binary []byte) error {
	name := archiveName(platform)
	if old, err := describe(os.DirFS(dir), name); err == nil && old.SHA256 == digest(binary) {
		return nil
	}
	return atomicfile.Write(filepath.Join(dir, name), archive(binary, gzip.DefaultCompression))
}
