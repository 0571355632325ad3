package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the pages of this program's file, most of which only its start has used.
// They stay in the page cache, and those that are still in use come back from there.
func unmapProgram() {
	program, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is found
	for _, m := range cleanMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // it is only advice
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns the read-only mappings of a file that hold nothing but the file's own bytes.
// One with anonymous pages has been written to, by a loader's relocations or a debugger, and that would be lost.
func cleanMappings(smaps, path string) (clean []mapping) {
	var current mapping
	for line := range strings.Lines(smaps) {
		if size, found := strings.CutPrefix(line, "Anonymous:"); found {
			if current != (mapping{}) && strings.TrimSpace(size) == "0 kB" {
				clean = append(clean, current)
			}
			current = mapping{}
		} else if strings.HasSuffix(line, " "+path+"\n") {
			var access string
			_, err := fmt.Sscanf(line, "%x-%x %s", &current.start, &current.end, &access)
			if err != nil || strings.Contains(access, "w") {
				current = mapping{}
			}
		}
	}
	return clean
}
