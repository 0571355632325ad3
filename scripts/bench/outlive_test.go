package bench

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/sock"
	"tethermux/internal/test/testrig"
)

// changeOfDaemons upgrades and kills the daemon of many full panes.
func changeOfDaemons(r *rig) []figure {
	const rounds = 5
	filled := r.path("filled")
	pane := fmt.Sprintf("%s; echo >>%s; exec cat", r.ownOverflow(plain), quote(filled))
	far := r.session(ours, direct)
	r.run(far.argv(fmt.Sprintf("n=1; while test $((n += 1)) -le %d; do tmux new-window -d %s; done; %s", manyPanes, quote(pane), pane), "--detach")...)
	r.until("every pane is full", func() bool {
		marks, _ := os.ReadFile(filled)
		return len(marks) == manyPanes
	})
	keeper := procinfo.Parent(far.find().Pid)
	far.server, _ = os.FindProcess(keeper) // It passes the last signal on to whichever daemon runs by then.
	variable, _ := os.ReadFile(far.file)
	socket, _, _ := strings.Cut(string(variable), ",")

	medians := inTurn(rounds, func() time.Duration {
		r.sleep(3 * time.Second) // A keeper waits longer after daemons that die young.
		_, pause := testrig.Upgrade(r, socket)
		return pause
	}, func() time.Duration {
		r.sleep(3 * time.Second)
		conn, err := sock.Dial(socket)
		require.NoError(r, err)
		defer conn.Close()
		daemon, _ := sock.Peer(conn)
		require.Positive(r, daemon)
		killed := time.Now()
		require.NoError(r, syscall.Kill(daemon, syscall.SIGKILL))
		testrig.AwaitDaemon(r, socket)
		return time.Since(killed)
	})
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", keeper))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return []figure{
		{work: fmt.Sprintf("Pause of %d full panes for an upgrade", manyPanes), ours: short(medians[0]), against: "-", value: medians[0].Seconds(), unit: seconds, reach: atMost(0.15)},
		{work: "Time until calls are served after a crash", ours: short(medians[1]), against: "-", value: medians[1].Seconds(), unit: seconds, reach: atMost(1)},
		{work: "Private memory of the keeper, in KiB", ours: fmt.Sprint(kib, " KiB"), against: "-", value: kib, unit: count, reach: atMost(2048)},
	}
}
