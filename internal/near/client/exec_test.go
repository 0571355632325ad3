package client

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

func runOn(t *testing.T, stdin io.Reader, serve func(*link.Stream, wire.ExecRequest) (wire.ExitCode, error)) (int, error) {
	w := lyingHost(t, joins, wire.Exec.Handle(serve))
	process, err := w.Exec(t.Context(), "lead", []string{"cat"}, Streams{Stdin: stdin, Stderr: io.Discard}, audit.Record{})
	require.NoError(t, err)
	return process.Wait()
}

func TestOnlyAStatusEndsAProgramWell(t *testing.T) {
	status, err := runOn(t, nil, func(*link.Stream, wire.ExecRequest) (wire.ExitCode, error) { return 256, nil })
	require.NoError(t, err)
	assert.Equal(t, 1, status, "a shell would read 256 as 0")

	_, err = runOn(t, nil, func(s *link.Stream, _ wire.ExecRequest) (wire.ExitCode, error) {
		_ = s.CloseWrite()
		s.Conn().Fail(io.EOF)
		return 0, nil
	})
	require.ErrorIs(t, err, wire.Unreachable)
}

func TestInputThatFailsIsNotWhole(t *testing.T) {
	broken := errors.New("the disk failed")
	read := make(chan error, 1)
	_, err := runOn(t, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)), func(s *link.Stream, _ wire.ExecRequest) (wire.ExitCode, error) {
		_, err := io.ReadAll(s)
		read <- err
		return 0, nil
	})
	require.ErrorIs(t, err, broken)
	assert.Error(t, <-read)
}

func TestNothingRunsThatCannotBeRecorded(t *testing.T) {
	w := lyingHost(t, joins)
	require.NoError(t, os.Mkdir(filepath.Join(w.Folder.Path, audit.FileName), 0o700))
	_, err := w.Exec(t.Context(), "lead", []string{"true"}, Streams{}, audit.Record{})
	assert.ErrorContains(t, err, "cannot be put on record")
}
