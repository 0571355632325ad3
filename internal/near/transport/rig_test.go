package transport

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == prompt.AskpassName {
		os.Exit(prompt.Askpass(os.Args))
	}
	for _, name := range []string{"SSH_AUTH_SOCK", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "XDG_CACHE_HOME", "XDG_DATA_HOME"} {
		_ = os.Unsetenv(name)
	}
	// The race detector would have each askpass child sleep for a second as it exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	goleak.VerifyTestMain(m)
}

// fakeHost writes a host binary that runs each line it is sent, so that a test can look around the
// far side. padding is roughly how many bytes it takes to upload.
func fakeHost(t testing.TB, padding int) string {
	t.Helper()
	filler := make([]byte, padding)
	_, _ = rand.Read(filler)
	return writeFile(t, filepath.Join(t.TempDir(), "host"), `#!/bin/sh
if [ "$1" = hash ]; then
	(sha256sum || shasum -a 256) <"$0" 2>/dev/null | cut -c1-64
	exit
fi
printf %s '`+wire.ReadyLine+`'
[ -z "$2" ] || dd bs=1 count="$2" >/dev/null 2>&1
while read -r line; do eval "$line"; done
exit
`+base64.StdEncoding.EncodeToString(filler))
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	// A child writes it, as our own descriptor could leak into a parallel test's fork and make it "busy".
	cmd := exec.Command("/bin/sh", "-c", `/bin/cat >"$0" && /bin/chmod 700 "$0"`, path)
	cmd.Stdin = strings.NewReader(text)
	require.NoError(t, cmd.Run())
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func run(t testing.TB, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testrig.Tool(t, name), args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func sshTarget(t testing.TB, s *testrig.SSHD, host string, transport Transport) Target {
	t.Helper()
	testrig.Tool(t, "ssh")
	return Target{Kind: SSH, Dest: host, ConfigFile: s.Config, Transport: transport, HostBinary: fakeHost(t, 0)}
}

// viaTarget is a far side with no SSH: sh, with a home and temporary folder of its own.
func viaTarget(t testing.TB, env ...string) (target Target, home, tmp string) {
	t.Helper()
	home = filepath.Join(t.TempDir(), "a home")
	tmp = t.TempDir()
	require.NoError(t, os.Mkdir(home, 0o700))
	command := fmt.Sprintf("env SIDE=far HOME='%s' TETHERMUX_TMPDIR='%s' %s", home, tmp, strings.Join(env, " "))
	return Target{Kind: Via, Dest: command, HostBinary: fakeHost(t, 0)}, home, tmp
}

func eachTransport(t *testing.T, test func(*testing.T, Transport), more ...Transport) {
	t.Helper()
	t.Parallel()
	for _, transport := range append([]Transport{Builtin, OpenSSH}, more...) {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			test(t, transport)
		})
	}
}

func dial(t testing.TB, d *Dialer) io.ReadWriteCloser {
	t.Helper()
	stream, err := d.Dial(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = stream.Close() })
	return stream
}

// far has the fake host run a command that prints one line.
func far(t testing.TB, stream io.ReadWriter, command string) string {
	t.Helper()
	_, err := fmt.Fprintln(stream, command)
	require.NoError(t, err)
	line, err := bufio.NewReader(stream).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

// reaches dials, proves that the stream leads to the far side, and hangs up.
func reaches(t testing.TB, d *Dialer) Route {
	t.Helper()
	stream := dial(t, d)
	require.Equal(t, "far", far(t, stream, "echo $SIDE"))
	require.NoError(t, stream.Close())
	return d.Route()
}

// fails checks the shape that every failure must have: one line, and a next step.
func fails(t testing.TB, d *Dialer, want string) error {
	t.Helper()
	_, err := d.Dial(t.Context())
	require.ErrorContains(t, err, want)
	require.NotContains(t, err.Error(), "\n")
	require.True(t, strings.HasPrefix(err.Error(), fault.Text(d.target.Host())+": "), err.Error())
	require.NotEmpty(t, fault.Hint(err))
	return err
}

// ptyConsole is a Console on a real terminal.
type ptyConsole struct {
	keys, tty *os.File

	mu       sync.Mutex
	screen   string
	seen     int
	borrowed bool
	borrows  int
	notices  []string
}

func newConsole(t testing.TB) *ptyConsole {
	t.Helper()
	keys, tty, err := pty.Open()
	require.NoError(t, err)
	d := &ptyConsole{keys: keys, tty: tty}
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(d, keys) })
	t.Cleanup(func() {
		_ = tty.Close()
		reading.Wait()
		_ = keys.Close()
		require.False(t, d.borrowed, "the terminal was not given back")
	})
	return d
}

func (d *ptyConsole) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.screen += string(p)
	return len(p), nil
}

func (d *ptyConsole) Borrow() (*os.File, func(), error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.borrowed {
		return nil, nil, errors.New("already borrowed")
	}
	d.borrowed = true
	d.borrows++
	return d.tty, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.borrowed = false
	}, nil
}

func (d *ptyConsole) Notice(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notices = append(d.notices, line)
}

func (d *ptyConsole) shown() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screen + strings.Join(d.notices, "\n")
}

// answer waits for a new prompt, and types.
func (d *ptyConsole) answer(t testing.TB, prompt, typed string) {
	t.Helper()
	require.Eventually(t, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		at := strings.Index(d.screen[d.seen:], prompt)
		if at >= 0 {
			d.seen += at + len(prompt)
		}
		return at >= 0
	}, time.Minute, 5*time.Millisecond, "no prompt %q", prompt)
	_, err := d.keys.WriteString(typed)
	require.NoError(t, err)
}

// background starts a Dial, and returns the way to wait for its end.
func background(t testing.TB, d *Dialer) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		stream, err := d.Dial(t.Context())
		if err == nil {
			err = stream.Close()
		}
		done <- err
	}()
	return func() error { return <-done }
}
