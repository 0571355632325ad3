package proc

import (
	"context"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tethermux/internal/test/testrig"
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

	runtime.GC()
	exit, err := s.RunJob(t.Context(), job("exit 5"))
	require.NoError(t, err)
	assert.Equal(t, 5, exit.Status())
	assert.Empty(t, result, "the first exec still waits")
	cancel()
	assert.ErrorIs(t, <-result, context.Canceled)
}
