package desk

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"tethermux/internal/near/view"
)

const (
	// maxCopied bounds the texts that one proxy notes. Past it, every paste counts as a host's.
	maxCopied = 1024
	// anyText is the key that stands for every paste.
	anyText = "any"
)

// copiedTexts remembers which texts that could name an image a host has put on the clipboard. Each is
// an empty file named by a hash, as the clipboard outlives this proxy and is shared with others.
type copiedTexts struct {
	dir  string
	mu   sync.Mutex
	keys map[string]bool
}

// copiedKey goes by letters and digits alone, because terminals drop or replace other characters as
// they paste. It is "" for a text that can name no image.
func copiedKey(text []byte) string {
	kept := bytes.ToLower(bytes.Map(func(r rune) rune {
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, text))
	names := func(format imageFormat) bool { return bytes.Contains(kept, []byte(format.extension)) }
	switch {
	case !slices.ContainsFunc(imageFormats, names):
		return ""
	case bytes.Contains(text, []byte("201~")):
		return anyText // it could end its paste early, and so pass as a shorter one
	case len(kept) > view.MaxPaste:
		return ""
	}
	sum := sha256.Sum256(kept)
	return hex.EncodeToString(sum[:])
}

// Copied notes a text that the host puts on the clipboard. It does not wait.
func (d *Desk) Copied(text []byte) {
	if key := d.copied.add(copiedKey(text)); key != "" {
		d.start(func() {
			// This proxy knows of it even if that fails.
			_ = os.MkdirAll(d.copied.dir, 0o700)
			_ = os.WriteFile(filepath.Join(d.copied.dir, key), nil, 0o600)
		})
	}
}

// add returns the key to store, or "" if there is none or it is known.
func (c *copiedTexts) add(key string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key != "" && len(c.keys) >= maxCopied {
		key = anyText
	}
	if key == "" || c.keys[key] {
		return ""
	}
	if c.keys == nil {
		c.keys = map[string]bool{}
	}
	c.keys[key] = true
	return key
}

// mayBeFromHost reports whether a host could have chosen the paste.
func (c *copiedTexts) mayBeFromHost(paste string) bool {
	key := copiedKey([]byte(paste))
	return key == "" || key == anyText || c.has(key) || c.has(anyText)
}

func (c *copiedTexts) has(key string) bool {
	_, err := os.Stat(filepath.Join(c.dir, key))
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.keys[key] || !os.IsNotExist(err)
}
