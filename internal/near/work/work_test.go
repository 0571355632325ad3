package work

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/unpack"
	"tethermux/internal/shared/pack"
	"tethermux/internal/shared/wire"
)

// finished is a program that has printed all that it will.
type finished struct {
	io.Reader
	status int
}

func (f finished) Wait() (int, error) { return f.status, nil }

func (finished) Steer(wire.ExecSteering) error { return nil }

// inFolder runs commands on this machine.
func inFolder(dir string) Start {
	return func(ctx context.Context, command Command) (Process, error) {
		cmd := exec.CommandContext(ctx, command.Argv[0], command.Argv[1:]...)
		cmd.Dir, cmd.Stderr = dir, command.Stderr
		out, _ := cmd.Output()
		return finished{bytes.NewReader(out), cmd.ProcessState.ExitCode()}, nil
	}
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `commit() { git -c user.name=a -c user.email=a@a.example commit -qam "$1"; }; `+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func diff(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var out, errs strings.Builder
	status, err := Diff(t.Context(), inFolder(dir), DiffOptions{GitArgs: args, Stdout: &out, Stderr: &errs})
	require.NoError(t, err)
	require.Zero(t, status, errs.String())
	return out.String()
}

func TestDiffHasAllThatIsNotCommitted(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `git init -q; mkdir sub; for f in changed deleted staged; do echo $f >$f; done; echo ignored >.gitignore`)
	assert.Contains(t, diff(t, dir), "+staged", "there is no commit yet")
	shell(t, dir, `git add .; commit first; echo 1 >earlier; git add earlier; commit second
		echo 2 >>changed; rm deleted; echo 2 >>staged; git add staged; echo new >'sub/é new'; echo 1 >ignored`)
	index := shell(t, dir, "cksum .git/index; ls .git")

	assert.Equal(t, "M\tchanged\nD\tdeleted\nM\tstaged\nA\tsub/é new\n", diff(t, dir+"/sub", "--name-status"))
	assert.Equal(t, "staged\n", diff(t, dir, "--name-only", "--cached"))
	assert.Equal(t, "sub/é new\n", diff(t, dir, "--name-only", "--", "sub"))
	assert.Equal(t, "changed\nearlier\n", diff(t, dir, "--name-only", "HEAD~", "changed", "earlier"))
	assert.Equal(t, index, shell(t, dir, "cksum .git/index; ls .git"))

	shell(t, dir, "git worktree add -q linked; echo own >linked/own")
	assert.Equal(t, "own\n", diff(t, dir+"/linked", "--name-only"))
}

func TestDiffOnATerminalIsColouredPagedAndText(t *testing.T) {
	const text = "diff --git a/x b/x\n--- a/x\n@@ -1 +1 @@\n--- old\n+new\x1b]52;c;eA==\a\u202e\r\n same"
	t.Setenv("GIT_PAGER", "echo paged; cat")
	t.Setenv("NO_COLOR", "")
	var out strings.Builder
	start := func(context.Context, Command) (Process, error) { return finished{Reader: strings.NewReader(text)}, nil }
	_, err := Diff(t.Context(), start, DiffOptions{Stdout: &out, OnTerminal: true})
	require.NoError(t, err)
	assert.Equal(t, "paged\n"+bold+"diff --git a/x b/x"+plain+"\n"+bold+"--- a/x"+plain+"\n"+cyan+"@@ -1 +1 @@"+plain+"\n"+
		red+"--- old"+plain+"\n"+green+"+new^[]52;c;eA==^G\ufffd^M"+plain+"\n same", out.String())

	t.Setenv("GIT_PAGER", "true")
	start = func(context.Context, Command) (Process, error) {
		return finished{Reader: strings.NewReader(strings.Repeat(text, 10_000))}, nil
	}
	status, err := Diff(t.Context(), start, DiffOptions{Stdout: &out, OnTerminal: true})
	require.NoError(t, err, "leaving the pager early is no failure")
	assert.Zero(t, status)
}

func TestGetKeepsNothingUnlessTheHostEndsWell(t *testing.T) {
	host := t.TempDir()
	shell(t, host, "echo 1 >a")
	var packed bytes.Buffer
	require.NoError(t, pack.Write(&packed, []string{host}))
	for want, process := range map[string]Process{
		"a: it broke\ufffd[2J": finished{bytes.NewReader(packed.Bytes()), 1},
		"timeout":              finished{Reader: io.MultiReader(bytes.NewReader(packed.Bytes()[:1024]), iotest.ErrReader(iotest.ErrTimeout))},
	} {
		start := func(_ context.Context, command Command) (Process, error) {
			fmt.Fprintln(command.Stderr, "tethermux-host: a: it broke\x1b[2J")
			return process, nil
		}
		here := t.TempDir()
		require.EqualError(t, Get(t.Context(), start, unpack.Request{Paths: []string{"out"}, Dest: here + "/"}, io.Discard, nil), "nothing was copied: "+want)
		left, _ := os.ReadDir(here)
		assert.Empty(t, left)
	}
}

func packet(data string) string { return fmt.Sprintf("%04x%s", len(data)+lengthSize, data) }

func TestGitGetsOnlyTextToPrint(t *testing.T) {
	refs, objects := packet("1234 refs/heads/é\x00side-band-64k\n")+"0000", packet("\x01PACK\x1b")
	var out strings.Builder
	require.NoError(t, copyPackets(&out, strings.NewReader(refs+objects+packet("\x02a\x1b[2J\u009b\r"))))
	assert.Equal(t, refs+objects+packet("\x02a?[2J??\r"), out.String())
	for _, lie := range []string{"PACK\x1b", packet("ERR \x1b[2J"), packet("1234 refs/heads/\u009b2J\n"), "0009"} {
		out.Reset()
		require.Error(t, copyPackets(&out, strings.NewReader(lie)), "%q", lie)
		assert.Empty(t, out.String())
	}
}

func TestPushingIsRefusedBeforeTheHostIsAsked(t *testing.T) {
	var out strings.Builder
	_, err := ServeGit(t.Context(), nil, strings.NewReader("capabilities\nconnect git-receive-pack\n"), &out, io.Discard)
	require.ErrorContains(t, err, "pushing is refused")
	assert.Equal(t, "connect\n\n", out.String())
}

func TestAnInterruptDoesNotAbandonThePager(t *testing.T) {
	t.Setenv("GIT_PAGER", "kill -INT $$; cat")
	var out strings.Builder
	p := &pager{terminal: &out}
	_, err := io.WriteString(p, "shown")
	require.NoError(t, err)
	require.NoError(t, p.Close())
	assert.Equal(t, "shown", out.String())
}
