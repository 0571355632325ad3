package login

import (
	"os"
	"path/filepath"
	"sync"
)

// Lingers reports whether systemd keeps this user's own units running while they are logged out.
func Lingers() bool {
	_, err := os.Stat(filepath.Join("/var/lib/systemd/linger", lingerName()))
	return err == nil
}

var lingerName = sync.OnceValue(UserName)
