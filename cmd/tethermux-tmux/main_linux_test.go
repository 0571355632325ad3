package main

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

func wordsOf(all ...string) words { return words(strings.Join(append(all, ""), "\x00")) }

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
	_, err := ours.Write(requestFrames(wordsOf("ls", ""), wordsOf("A=\xff"), "/src", 80, 24))
	require.NoError(t, err)

	// One byte at a time shows that no part of the answer passes for all of it.
	var frames []byte
	for next := []byte{0}; ; {
		_, err := ours.Read(next)
		require.NoError(t, err)
		frames = append(frames, next...)
		if output, code, whole := parseAnswer(slices.Clone(frames)); whole {
			assert.Equal(t, "one two", string(output))
			assert.Equal(t, 3, code)
			break
		}
	}
	assert.Nil(t, requestFrames(wordsOf(strings.Repeat("x", maxRequest)), "", "", 0, 0))
}

func TestOnlyCallsForTheOwnWorkspaceArePlain(t *testing.T) {
	const socket = "/sockets/d-1"
	env := wordsOf("TMUX_PANE=%1", "TMUX="+socket+",1,0", "TETHERMUX_REAL_TMUX=")
	for line, want := range map[string]bool{
		"ls": true, "-S /sockets/d-1 ls": true,
		"": false, "-V": false, "-S /sockets/d-2 ls": false, "-S /sockets/d-1 -L other ls": false, "-S /sockets/d-1": false,
	} {
		assert.Equal(t, want, isPlain(wordsOf(strings.Fields(line)...), env, socket), line)
	}
	assert.False(t, isPlain(wordsOf("ls"), env, "/sockets/d"), "$TMUX names another server")
	assert.False(t, isPlain(wordsOf("ls"), wordsOf("TETHERMUX_REAL_TMUX=1")+env, socket))
	assert.False(t, isPlain(wordsOf("ls"), "", ""), "outside a pane")
}

func TestAFileLongerThanItsBufferIsReadWhole(t *testing.T) {
	path, text := t.TempDir()+"/long", strings.Repeat("word\x00", 50_000)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	got, err := appendFile(append(make([]byte, 0, 8), "a\x00"...), path)
	require.NoError(t, err)
	assert.Len(t, words(got).split(), 50_001)

	args, _, err := ownWords()
	require.NoError(t, err)
	assert.Equal(t, os.Args[1:], args.split())
}

func TestTheFolderKeepsItsLinksOnlyWhilePWDIsTrue(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.Symlink(dir, dir+"/link"))
	t.Chdir(dir)
	for pwd, want := range map[string]string{dir + "/link": dir + "/link", "/": dir, "link": dir, "": dir} {
		assert.Equal(t, want, workingDir(wordsOf("PWD="+pwd)), pwd)
	}
}

func TestOutputWaitsForAFullPipeThatDoesNotBlock(t *testing.T) {
	var ends [2]int
	require.NoError(t, syscall.Pipe2(ends[:], syscall.O_NONBLOCK))
	from, sent := os.NewFile(uintptr(ends[0]), "pipe"), strings.Repeat("x", 1<<20)
	defer from.Close()
	// The number is one that the first word of a select set cannot hold.
	to, err := unix.FcntlInt(uintptr(ends[1]), unix.F_DUPFD, 200)
	require.NoError(t, err)
	require.NoError(t, syscall.Close(ends[1]))
	go func() {
		writeAll(to, []byte(sent))
		syscall.Close(to)
	}()
	got, err := io.ReadAll(from)
	require.NoError(t, err)
	assert.Len(t, got, len(sent))
}
