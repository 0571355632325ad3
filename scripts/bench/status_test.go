package bench

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

const statusRoundTrip = 100 * time.Millisecond

// statusOfManyHosts compares asking 20 workspaces on 5 hosts with asking one.
func statusOfManyHosts(r *rig) []figure {
	var first string
	for range 5 {
		r.sshd = testrig.StartSSHD(r, testrig.SSHDOptions{})
		for range 4 {
			s := r.session(ours, shaped)
			r.run(s.argv("exec cat", "--detach")...)
			first = cmp.Or(first, filepath.Base(s.file))
		}
		r.sshd.WAN.Delay(statusRoundTrip)
	}
	ask := func(panes int, names ...string) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			table := r.run(append([]string{r.binary, "status"}, names...)...)
			took := time.Since(start)
			require.Equal(r, panes+1, strings.Count(table, "\n"), table)
			return took
		}
	}
	took := inTurn(7, ask(20), ask(1, first))
	return []figure{timeRatio("status of 20 workspaces on 5 hosts", took[0], "one workspace", took[1], atMost(1.5), goal{})}
}

// changeOnTheBoard times a report from the program's write to the open board.
func changeOnTheBoard(r *rig) []figure {
	path := r.path("reports")
	require.NoError(r, syscall.Mkfifo(path, 0o600))
	reports, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(r, err)
	defer reports.Close()
	r.run(r.session(ours, shaped).argv("exec cat "+quote(path), "--detach")...)
	r.sshd.WAN.Delay(statusRoundTrip)
	board := r.terminal([]string{r.binary, "status", "--watch"})
	board.await("unknown")
	round := 0
	took := inTurn(30, func() time.Duration {
		round++
		message := fmt.Sprintf("step%03d", round)
		r.sleep(50 * time.Millisecond)
		start := time.Now()
		fmt.Fprintf(reports, "\x1b]7501;state=working:msg=%s\a", base64.StdEncoding.EncodeToString([]byte(message)))
		board.await(message)
		return time.Since(start)
	})
	return []figure{{
		work: "A change on the board, beyond a round trip", ours: short(took[0]), against: "round trip " + short(statusRoundTrip),
		value: float64(took[0]-statusRoundTrip) / float64(time.Millisecond), unit: millis, reach: atMost(100),
	}}
}
