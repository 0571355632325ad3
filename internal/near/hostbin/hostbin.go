// Package hostbin decides which binary serves a far platform, and supplies its bytes.
package hostbin

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"tethermux/internal/shared/fault"
)

// Platform is Go's "os/arch".
type Platform string

const (
	// Any is the platform of a binary that the user chose: it is tried on every host.
	Any Platform = "*"
	// Own is the platform of this process.
	Own = Platform(runtime.GOOS + "/" + runtime.GOARCH)
)

// idLength is 64 bits of hash in hex, which is plenty to tell one user's builds apart.
const idLength = 16

// Binary is a host binary whose bytes have not been read yet.
type Binary struct {
	Platform Platform
	ID       string // changes with the content; names the far folder
	Origin   string // where it comes from, for a person
	load     func(compress bool) (Payload, error)
}

// Payload is a binary, ready to send.
type Payload struct {
	Data   []byte // gzip, if that was asked for
	Size   int    // of the binary itself
	SHA256 string // of the binary itself, in hex
}

// Load reads the binary. It is the only step that touches megabytes.
func (b Binary) Load(compress bool) (Payload, error) {
	payload, err := b.load(compress)
	if err != nil {
		return Payload{}, fault.New("build or install tethermux again", "cannot read the host binary (%s): %w", b.Origin, err)
	}
	return payload, nil
}

// Set is the available binaries, one for each platform.
type Set []Binary

// Available returns the file named by override if there is one. Otherwise it returns the embedded
// binaries, and this executable if none of them is for its platform.
func Available(override string) (Set, error) {
	if override != "" {
		binary, err := fromFile(override, Any, override)
		if err != nil {
			return nil, fault.New("give --host-binary a build of ./cmd/tethermux-host for the host", "cannot use the host binary: %w", err)
		}
		return Set{binary}, nil
	}
	set, err := fromArchives(embedded)
	if err != nil {
		return nil, fault.New("build tethermux again with `make build`", "an embedded host binary is damaged: %w", err)
	}
	if _, err := set.For(Own); err == nil {
		return set, nil
	}
	own, err := fromExecutable()
	if err != nil {
		return nil, fault.New("name a host binary with --host-binary", "cannot read this executable: %w", err)
	}
	return append(set, own), nil
}

// For returns the binary that serves a platform, or an error that says how to get one.
func (s Set) For(platform Platform) (Binary, error) {
	for _, binary := range s {
		if binary.Platform == platform || binary.Platform == Any {
			return binary, nil
		}
	}
	hint := "tethermux serves Linux and macOS on amd64 and arm64; --host-binary names a build of your own"
	if slices.Contains(Platforms(), platform) {
		hint = "install tethermux from a release or with `make install`, which embed one, " +
			"or build ./cmd/tethermux-host for that platform and pass it with --host-binary"
	}
	return Binary{}, fault.New(hint, "this tethermux has no host binary for %s", platform)
}

// Platforms lists what a release serves.
func Platforms() []Platform {
	return []Platform{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
}

func fromExecutable() (Binary, error) {
	// Unlike the executable's name, this path still gives the running version after an upgrade.
	if binary, err := fromFile("/proc/self/exe", Own, "this executable"); err == nil {
		return binary, nil
	}
	path, err := os.Executable()
	if err != nil {
		return Binary{}, err
	}
	return fromFile(path, Own, "this executable")
}

func fromFile(path string, platform Platform, origin string) (Binary, error) {
	id, err := fileID(path)
	if err != nil {
		return Binary{}, err
	}
	load := func(compress bool) (Payload, error) {
		data, err := os.ReadFile(path)
		if err != nil {
			return Payload{}, err
		}
		payload := Payload{Data: data, Size: len(data), SHA256: digest(data)}
		if compress {
			payload.Data = archive(data, gzip.BestSpeed)
		}
		return payload, nil
	}
	return Binary{Platform: platform, ID: id, Origin: origin, load: load}, nil
}

// fileID identifies a file's content. The Go linker has already hashed it into the build ID near
// the start of the file, so only other files are read to the end.
func fileID(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return "", fmt.Errorf("%s is not a program", path)
	}
	head, err := io.ReadAll(io.LimitReader(file, 32<<10))
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write(fmt.Appendf(head, "%d", info.Size()))
	if !hasBuildID(head) {
		if _, err := io.Copy(hash, file); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil))[:idLength], nil
}

// hasBuildID looks for a build ID of the toolchain's own making, which has 83 characters, as an
// ELF note or as the text that other formats use.
func hasBuildID(head []byte) bool {
	if bytes.Contains(head, []byte("\x04\x00\x00\x00\x53\x00\x00\x00\x04\x00\x00\x00Go\x00\x00")) {
		return true
	}
	_, rest, _ := bytes.Cut(head, []byte("\xff Go build ID: \""))
	return bytes.IndexByte(rest, '"') == 83
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
