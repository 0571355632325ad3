package screen

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkAgainstTmux gives a screen and a tmux with no client the same output, in turn. Rates
// are by processor time in user mode, which leaves out tmux's PTY and the machine's other work.
// Memory is all the heap of a screen, against what tmux counts for a pane's lines and cells.
func BenchmarkAgainstTmux(b *testing.B) {
	for _, load := range []struct {
		name   string
		output []byte
	}{{"plain", plainOutput()}, {"coloured", colouredOutput()}, {"redraw", redrawOutput()}} {
		b.Run(load.name, func(b *testing.B) {
			const repeats = 16 // the kernel reports another process's time in steps of 10 ms
			r := startTmux(b)
			r.run("set", "-g", "history-limit", "2000")
			tty := r.open(200, 50)
			defer r.close(tty)
			server := r.number("#{pid}")
			before := heap()
			s := New(200, 50, 2000)

			var ours, theirs time.Duration
			for b.Loop() {
				ours -= ownUserTime(b)
				for range repeats {
					for chunk := range slices.Chunk(load.output, 4<<10) { // as a PTY hands it over
						s.Write(chunk)
					}
				}
				ours += ownUserTime(b)

				theirs -= userTime(b, server)
				for range repeats {
					_, err := tty.Write(load.output)
					require.NoError(b, err)
				}
				r.describe(tty, "")
				theirs += userTime(b, server)
			}
			memory := heap() - before
			runtime.KeepAlive(s)

			megabytes := float64(b.N*repeats*len(load.output)) / 1e6
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(megabytes/ours.Seconds(), "MB/s")
			b.ReportMetric(megabytes/theirs.Seconds(), "tmux-MB/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-rate")
			b.ReportMetric(float64(memory)/1024, "KiB")
			b.ReportMetric(float64(memory)/float64(r.number("#{history_bytes}")), "x-memory")
		})
	}
}

func (r *reference) number(format string) int {
	n, err := strconv.Atoi(strings.TrimSpace(r.run("display", "-p", "-t", "case:", format)))
	require.NoError(r.t, err)
	return n
}

func ownUserTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

func userTime(b *testing.B, pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	ticks, err := strconv.Atoi(strings.Fields(afterName)[11])
	require.NoError(b, err)
	return time.Duration(ticks) * 10 * time.Millisecond
}
