package proc

import (
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/sock"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// firstKeeper speaks as the first release's keeper does, which every later daemon may have to work with.
// So it spells out each message, and none of them may change.
type firstKeeper struct {
	t    *testing.T
	conn *net.UnixConn
}

// framed takes words with a bar between them, of under 256 bytes in all.
func framed(words string) []byte {
	return append([]byte{0, 0, 0, byte(len(words))}, strings.ReplaceAll(words, "|", "\x00")...)
}

func (k firstKeeper) say(words string, files ...int) {
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(files...)
	}
	_, _, err := k.conn.WriteMsgUnix(framed(words), rights, nil)
	require.NoError(k.t, err)
	keeper.CloseAll(files)
}

// hears returns the descriptors that came with the next message, which must be this one.
func (k firstKeeper) hears(words string) (files []int) {
	k.t.Helper()
	data, rights := make([]byte, len(framed(words))), make([]byte, 256)
	_, size, _, _, err := k.conn.ReadMsgUnix(data, rights)
	require.NoError(k.t, err)
	require.Equal(k.t, framed(words), data)
	if controls, _ := syscall.ParseSocketControlMessage(rights[:size]); len(controls) > 0 {
		files, _ = syscall.ParseUnixRights(&controls[0])
	}
	k.t.Cleanup(func() { keeper.CloseAll(files) })
	return files
}

func TestADaemonTalksToTheFirstKeeper(t *testing.T) {
	connect := func(fd int) keeper.Conn {
		conn, err := keeper.NewConn(fd)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	pair, err := sock.Pair()
	require.NoError(t, err)
	k := firstKeeper{t, connect(pair[0]).UnixConn}
	require.NoError(t, k.conn.SetDeadline(time.Now().Add(time.Minute)))
	output := make([]int, 2)
	require.NoError(t, syscall.Pipe(output))
	_, _ = syscall.Write(output[1], []byte("last words"))
	keeper.CloseAll(output[1:])

	// The pids are above every kernel's limit.
	k.say("kept|job key|5000001|768", output[0])
	k.say("kept|process a|5000002|-1")
	k.say("kept|socket|0|-1")
	k.say("ready|9")
	cs := NewChildren(connect(pair[1]))
	assert.Equal(t, &shimapi.Exit{Signal: syscall.SIGKILL}, cs.Before)
	assert.Equal(t, []string{"socket"}, cs.KeptNames(keeper.Socket))
	assert.Equal(t, []string{"key"}, cs.KeptJobs())
	running, _ := cs.Adopt("process a", 1)
	assert.False(t, running.Exited())
	k.say("exited|5000002|15")
	<-running.Done
	assert.Equal(t, shimapi.Exit{Signal: syscall.SIGTERM}, running.Exit)

	cs.Serving()
	k.hears("serving")
	cs.Hold("model", 0, 1)
	assert.Len(t, k.hears("hold|model"), 2)
	cs.Drop("model")
	k.hears("drop|model")
	cs.NameSuccessor("/bin/next")
	k.hears("next|/bin/next")

	start := cs.startMessage("process b", Program{Path: "/bin/p", Dir: "/src", Argv: []string{"p", "-x"}, Env: []string{"A=b"}}, true)
	for answer, want := range map[string]error{"started|process b|5000003|0": nil, "started|process b|0|11": syscall.Errno(11)} {
		forked := make(chan error)
		go func() {
			forked <- cs.fork(&Child{Name: "process b", Done: make(chan struct{})}, []int{0, 1, 2, 0}, start)
		}()
		assert.Len(t, k.hears("start|process b|18|1|/src|/bin/p|2|p|-x|A=b"), 4)
		k.say(answer)
		assert.Equal(t, want, <-forked)
	}
	assert.Equal(t, []keeper.Step{0, 1, 2}, []keeper.Step{keeper.StepSetUp, keeper.StepChdir, keeper.StepExec})

	var said strings.Builder
	exit, err := cs.AdoptJob(shimapi.Job{Key: "key", Stdout: &said})(t.Context())
	require.NoError(t, err)
	assert.Equal(t, shimapi.Exit{Code: 3}, exit)
	assert.Equal(t, "last words", said.String())
}
