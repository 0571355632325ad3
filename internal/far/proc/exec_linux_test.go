package proc

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tethermux/internal/far/login"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// A lease on the program makes its exec wait, as a slow disk would.
func TestSlowExecHoldsUpOnlyItsCaller(t *testing.T) {
	s := newSpawner(t)
	slow := script(t, "#!/bin/sh\n")
	lease, err := os.Open(slow)
	require.NoError(t, err)
	defer lease.Close()
	if _, err := unix.FcntlInt(lease.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Skip("this file system has no leases:", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := s.RunJob(ctx, job(slow, "x"))
		result <- err
	}()
	testrig.Until(t, "the exec waits for the lease", func() bool {
		kind, _ := unix.FcntlInt(lease.Fd(), unix.F_GETLEASE, 0)
		return kind != unix.F_WRLCK
	})

	runtime.GC() // a thread that waited in vfork would hold this up
	exit, err := s.RunJob(t.Context(), job("exit 5"))
	require.NoError(t, err)
	assert.Equal(t, 5, exit.Status())
	assert.Empty(t, result, "the first exec still waits")
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
}

func TestProgramStartsWithTheProfilesLimitsAndNothingOfTheKeepers(t *testing.T) {
	s := newSpawner(t)
	s.Limits = login.Limits{Umask: new(0o027), Resources: []login.Limit{{Resource: unix.RLIMIT_NOFILE, Soft: 100, Hard: 200}}}
	defer func() { s.Limits = login.Limits{} }()
	var stdout strings.Builder
	j := job(`umask; ulimit -Sn; ulimit -Hn; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/$$/fd`)
	j.Stdout = &stdout
	_, err := s.RunJob(t.Context(), j)
	require.NoError(t, err)
	assert.Equal(t, "0027 100 200 SigBlk: 0000000000000000 SigIgn: 0000000000000000 0 1 2", strings.Join(strings.Fields(stdout.String()), " "))
}

func TestTeammatesAreKilledForMemoryBeforeTheLeadAndThatBeforeUs(t *testing.T) {
	scoreOf := func(pane relay.SurfaceID) int {
		var stdout strings.Builder
		j := job("cat /proc/self/oom_score_adj")
		s := newSpawner(t)
		p, err := s.Resolve(j.Process, pane)
		require.NoError(t, err)
		c, pipes, err := s.StartPiped(t.Context(), p, pane, nil, &stdout, nil)
		require.NoError(t, err)
		<-c.Done
		pipes.outputs.Wait()
		score, err := strconv.Atoi(strings.TrimSpace(stdout.String()))
		require.NoError(t, err)
		return score
	}
	if ownOOMScore() > 990 {
		t.Skip("this process has the highest score already")
	}
	assert.Less(t, ownOOMScore(), scoreOf(relay.Lead))
	assert.Less(t, scoreOf(relay.Lead), scoreOf(1))
}
