package forward

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
)

// Each forwarded port has a file with its workspace's name, which is locked for as long as the forward
// listens. These files serve only to explain a clash, so a failure to write or read one is ignored.

func holderPath(port uint16) string {
	dir, err := sock.NearDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, fmt.Sprint("port-", port))
}

// noteHolder says which workspace has a port, until the file is closed. The file may be nil.
func noteHolder(port uint16, workspace string) *os.File {
	file, err := os.OpenFile(holderPath(port), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
		_, _ = file.WriteString(workspace)
	}
	return file
}

// holderOf returns the workspace that forwards a port, or "".
func holderOf(port uint16) string {
	file, err := os.Open(holderPath(port))
	if err != nil {
		return ""
	}
	defer file.Close()
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return ""
	}
	name, _ := io.ReadAll(file)
	return string(name)
}

func inUse(port uint16) error {
	const other = "choose another local port, as in LOCAL:PORT"
	if name := holderOf(port); name != "" {
		return fault.New(fmt.Sprintf("end that forward with `tethermux forward %s %d --stop` or Ctrl-C, or %s", name, port, other),
			"port %d is in use by a forward of the workspace %s", port, name)
	}
	return fault.New(other, "port %d is in use on this machine, so it is not forwarded", port)
}
