package ports

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/wire"
)

func allSockets() ([]socket, error) {
	byName, err := readTables()
	return slices.Collect(maps.Values(byName)), err
}

func socketsOf(wanted func(pid int) bool) ([]socket, error) {
	byName, err := readTables()
	if err != nil {
		return nil, err
	}
	processes, err := os.ReadDir("/proc")
	var sockets []socket
	for _, process := range processes {
		pid, _ := strconv.Atoi(process.Name())
		if pid == 0 || !wanted(pid) {
			continue
		}
		dir := "/proc/" + process.Name() + "/fd/"
		descriptors, _ := os.ReadDir(dir) // the process may have ended
		for _, descriptor := range descriptors {
			name, _ := os.Readlink(dir + descriptor.Name())
			if found, ok := byName[name]; ok {
				sockets = append(sockets, socket{Address: found.Address, pid: pid})
			}
		}
	}
	return sockets, err
}

// readTables returns the listening sockets, by the name that a descriptor's symlink gives them.
func readTables() (map[string]socket, error) {
	const (
		local, state, inode = 1, 3, 9
		listening           = "0A"
	)
	byName := map[string]socket{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.ReadFile(path)
		noIPv6 := errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(path, "6")
		if err != nil && !noIPv6 {
			return nil, fmt.Errorf("list the host's sockets: %w", err)
		}
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > inode && fields[state] == listening {
				byName["socket:["+fields[inode]+"]"] = socket{Address: parseAddress(fields[local])}
			}
		}
	}
	return byName, nil
}

// parseAddress reads hexadecimal 32-bit words in the machine's byte order, a colon, and a hexadecimal port.
func parseAddress(text string) wire.Address {
	words, portText, _ := strings.Cut(text, ":")
	var raw []byte
	for ; len(words) >= 8; words = words[8:] {
		word, _ := strconv.ParseUint(words[:8], 16, 32)
		raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
	}
	ip, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return wire.Address{Host: ip.Unmap().String(), Port: uint16(port)}
}
