package doctor

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/cli" //nolint:depguard // the test binary plays the host
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// With nothing embedded, it is this executable that gets installed on the host.
func TestMain(m *testing.M) {
	if cli.Named(os.Args[0]) {
		os.Exit(cli.Main(os.Args))
	}
	os.Exit(m.Run())
}

func freshMachine(t *testing.T) (home string) {
	t.Helper()
	home = testrig.ShortDir(t)
	t.Setenv("HOME", home)
	t.Setenv("TETHERMUX_TMPDIR", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "TMUX"} {
		t.Setenv(name, "")
	}
	return home
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func examine(t *testing.T, o Options, wantHealthy bool) string {
	t.Helper()
	var out strings.Builder
	healthy := Run(t.Context(), &out, o)
	require.Equal(t, wantHealthy, healthy, out.String())
	require.Equal(t, !wantHealthy, strings.Contains(out.String(), "\n  FAIL"), out.String())
	return out.String()
}

func TestThisMachineAlone(t *testing.T) {
	freshMachine(t)
	t.Setenv("PATH", t.TempDir())
	out := examine(t, Options{}, true)
	assert.Regexp(t, `ok +configuration +the defaults`, out)
	assert.Regexp(t, `warn +ssh .*; fix: install OpenSSH`, out)
	assert.Regexp(t, `warn +host binaries +only for .*; fix: `, out)
	assert.NotContains(t, out, "\nhost ")
}

func TestEachNearFaultHasItsLineAndFix(t *testing.T) {
	home := freshMachine(t)
	write(t, home+"/.local/state", "")
	out := examine(t, Options{ConfigFile: write(t, home+"/bad.toml", "[polcy]\nx = 1\n"), Viewer: "herd"}, false)
	assert.Regexp(t, `FAIL +configuration .*bad.toml.*; fix: `, out)
	assert.Regexp(t, `FAIL +audit logs .*; fix: .*XDG_STATE_HOME`, out)
	assert.Regexp(t, `FAIL +viewer .*"herd"; fix: `, out)
}

func TestTheHostsOwnViewerIsChecked(t *testing.T) {
	home := freshMachine(t)
	write(t, home+"/.config/tethermux/config.toml", "[host.\"local\".viewer]\nkind = \"command\"\ncommand = [\"no-such-opener\", \"{bridge}\"]\n")
	examine(t, Options{}, true)
	out := examine(t, Options{Target: transport.Target{Kind: transport.Local, HostBinary: home + "/missing"}}, false)
	assert.Regexp(t, `FAIL +viewer .*no-such-opener`, out)
	assert.Regexp(t, `FAIL +host binaries .*missing`, out)
}

func TestHostOverSSH(t *testing.T) {
	freshMachine(t)
	s := testrig.StartSSHD(t, testrig.SSHDOptions{Env: []string{"PATH=/usr/bin:/bin"}})
	o := Options{Target: transport.Target{Kind: transport.SSH, Dest: "wan", ConfigFile: s.Config}}
	out := examine(t, o, true)
	assert.Regexp(t, `ok +connection +through the builtin transport`, out)
	assert.Regexp(t, `ok +host binary .*installed in `+s.Home, out)
	assert.Regexp(t, `ok +stand-in tmux +`+s.Home, out)
	assert.Regexp(t, `ok +sockets +`+s.TmpDir, out)

	s.WAN.Down()
	assert.Regexp(t, `FAIL +connection +wan: .*; fix: `, examine(t, o, false))
}

// scriptedHost is a host binary that answers the probe with these bytes.
func scriptedHost(t *testing.T, answer []byte) Options {
	t.Helper()
	home := freshMachine(t)
	script := fmt.Sprintf(`#!/bin/sh
[ "$1" = hash ] && { (sha256sum || shasum -a 256) <"$0" 2>/dev/null | cut -c1-64; exit; }
printf %%s '%s'
dd bs=4096 count=1 >/dev/null 2>&1
cat %s
`, wire.ReadyLine, write(t, home+"/answer", string(answer)))
	return Options{Target: transport.Target{Kind: transport.Local, HostBinary: write(t, home+"/host", script)}}
}

// checksReply returns what a host sends in reply to the first call of a connection.
func checksReply(t *testing.T, checks ...wire.Check) []byte {
	near, far := net.Pipe()
	var sent bytes.Buffer
	host := link.New(far, link.Options{Accepted: true})
	host.Handle(wire.Probe.Handle(func(*link.Stream, wire.ProbeRequest) ([]wire.Check, error) { return checks, nil }))
	go func() { _ = host.Serve() }()
	conn := link.Dial(struct {
		io.Reader
		io.WriteCloser
	}{io.TeeReader(near, &sent), near}, link.Options{})
	defer conn.Close(0)
	_, err := wire.Probe.Call(t.Context(), conn, wire.ProbeRequest{})
	require.NoError(t, err)
	return sent.Bytes()
}

func TestAHostCannotDrawOnTheTerminal(t *testing.T) {
	const text = "\x1b]52;c;?\a\r\n"
	out := examine(t, scriptedHost(t, checksReply(t, wire.Check{Name: "odd" + text, Detail: strings.Repeat(text, 9999), Fix: text, Level: 7})), false)
	assert.NotRegexp(t, "[\x1b\a\r]", out)
	assert.Regexp(t, `FAIL +odd[^\n]*\n$`, out)
	assert.Less(t, len(out), 5000)
}

func TestAHostThatReportsNothingFails(t *testing.T) {
	for name, answer := range map[string][]byte{
		"silence": nil, "no checks": checksReply(t), "too many": checksReply(t, make([]wire.Check, maxChecks+1)...),
		"no frame": []byte("Welcome to the machine\n"),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Regexp(t, `FAIL +host checks .*; fix: `, examine(t, scriptedHost(t, answer), false))
		})
	}
}
