package main

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

func TestFramesAreThoseOfPackageLink(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	daemon := link.New(theirs, link.Options{Accepted: true})
	daemon.Handle(wire.Invoke.Handle(func(s *link.Stream, got wire.Invocation) (wire.ExitCode, error) {
		assert.Equal(t, wire.Invocation{Argv: []string{"ls", ""}, Env: []string{"A=\xff"}, Dir: "/src", Size: wire.Size{Cols: 80, Rows: 24}}, got)
		_, _ = s.Write([]byte("one "))
		_, err := s.Write([]byte("two"))
		return 3, err
	}))
	go daemon.Serve() //nolint:errcheck // It ends when the test hangs up.
	_, err := ours.Write(requestFrames([]string{"ls", ""}, []string{"A=\xff"}, "/src", 80, 24))
	require.NoError(t, err)

	// One byte at a time shows that no part of the answer passes for all of it.
	var frames []byte
	for next := []byte{0}; ; {
		_, err := ours.Read(next)
		require.NoError(t, err)
		frames = append(frames, next...)
		if output, code, whole := parseAnswer(frames); whole {
			assert.Equal(t, "one two", string(output))
			assert.Equal(t, 3, code)
			break
		}
	}
	assert.Nil(t, requestFrames([]string{strings.Repeat("x", maxRequest)}, nil, "", 0, 0))
}

func TestOnlyCallsForTheOwnWorkspaceArePlain(t *testing.T) {
	const socket = "/sockets/d-1"
	t.Setenv("TMUX", socket+",1,0")
	t.Setenv("TETHERMUX_REAL_TMUX", "")
	for line, want := range map[string]bool{
		"ls": true, "-S /sockets/d-1 ls": true,
		"": false, "-V": false, "-S /sockets/d-2 ls": false, "-S /sockets/d-1 -L other ls": false, "-S /sockets/d-1": false,
	} {
		assert.Equal(t, want, isPlain(strings.Fields(line), socket), line)
	}
	assert.False(t, isPlain([]string{"ls"}, "/sockets/d"), "$TMUX names another server")
	t.Setenv("TETHERMUX_REAL_TMUX", "1")
	assert.False(t, isPlain([]string{"ls"}, socket))
}
