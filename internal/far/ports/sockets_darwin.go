package ports

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"tethermux/internal/shared/wire"
)

// allSockets asks lsof, since libproc needs cgo. The daemon reaps every child, so this one is not waited for.
func allSockets() ([]socket, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	argv := []string{"lsof", "-wnP", "-iTCP", "-sTCP:LISTEN", "-Fpn"}
	_, err = syscall.ForkExec("/usr/sbin/lsof", argv, &syscall.ProcAttr{Files: []uintptr{0, in.Fd(), 2}})
	in.Close()
	if err != nil {
		return nil, fmt.Errorf("run lsof: %w", err)
	}
	report, err := io.ReadAll(out)
	var sockets []socket
	var pid int
	for line := range bytes.Lines(report) {
		value := strings.TrimSpace(string(line[1:]))
		switch line[0] {
		case 'p':
			pid, _ = strconv.Atoi(value)
		case 'n':
			host, portText, _ := net.SplitHostPort(value)
			port, _ := strconv.ParseUint(portText, 10, 16)
			sockets = append(sockets, socket{Address: wire.Address{Host: host, Port: uint16(port)}, pid: pid})
		}
	}
	return sockets, err
}

func socketsOf(wanted func(pid int) bool) ([]socket, error) {
	sockets, err := allSockets()
	return slices.DeleteFunc(sockets, func(s socket) bool { return !wanted(s.pid) }), err
}
