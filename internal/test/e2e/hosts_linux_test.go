package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// exerciseHost opens a workspace with the words, and uses panes, a forward and a second attach.
func (r *rig) exerciseHost(name string, words ...string) (daemonProgram string) {
	near := testrig.FreePort(r.t)
	const lead = `tmux split-window -d 'echo second is $SIDE; exec cat'; echo "daemon $(readlink /proc/$(tmux display -p '#{pid}')/exe)"; read -r last`
	pane := r.start(append(words, "--name", name, "-L", fmt.Sprintf("%d:%d", near, answerAfterEOF(r.t)), "--", "sh", "-c", lead)...)
	defer r.cli("kill", name)
	r.showing("second is far")
	r.showing("daemon /")
	_, daemonProgram, _ = strings.Cut(r.screen(pane), "daemon ")
	r.until("the forward works", func() bool { return carries(near, 1<<20) })
	r.viewer("send-keys", "-t", pane, "C-]", "d")
	r.exits(pane, 0)
	r.viewer("kill-pane", "-t", pane)
	r.panesAre(0)
	r.start("attach", name)
	r.showing("second is far")
	r.ok(r.cli("kill", name))
	return daemonProgram
}

func needNamespace(t *testing.T, script string) {
	if out, err := exec.Command("unshare", "-Urm", "sh", "-ec", script).CombinedOutput(); err != nil {
		t.Skipf("this needs a user namespace that can run %q: %s", script, out)
	}
}

// Dropbear takes the home from /etc/passwd, so it gets an /etc/passwd of its own.
func TestDropbearHost(t *testing.T) {
	r := newRig(t)
	dropbear := testrig.Tool(t, "dropbear")
	far := r.far
	bind := "mount --bind " + far.Dir + "/passwd /etc/passwd"
	require.NoError(t, errors.Join(
		os.WriteFile(far.Dir+"/passwd", []byte("dev:x:4242:4242::"+far.Home+":/bin/sh\n"), 0o600),
		os.Mkdir(far.Home+"/.ssh", 0o700), os.Rename(far.AuthorizedKeys, far.Home+"/.ssh/authorized_keys")))
	needNamespace(t, bind)
	r.ok(r.run(r.env, "", testrig.Tool(t, "dropbearkey"), "-t", "ed25519", "-f", far.Dir+"/dropbear"))
	port := testrig.FreePort(t)
	address := fmt.Sprint("127.0.0.1:", port)
	server := exec.Command("unshare", "-Urm", "sh", "-ec", bind+`; exec unshare -U --map-user=4242 --map-group=4242 "$@"`,
		"sh", dropbear, "-FEes", "-r", far.Dir+"/dropbear", "-P", far.Dir+"/pid", "-p", address)
	server.Env = []string{"PATH=/usr/bin:/bin", "SIDE=far", "TETHERMUX_TMPDIR=" + far.TmpDir}
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	r.until("dropbear listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	far.Configure(t, fmt.Sprint("Port ", port), "User dev", "StrictHostKeyChecking accept-new")
	for _, transport := range []string{"builtin", "openssh"} {
		assert.Contains(t, r.exerciseHost(transport, "ssh", "-F", far.Config, "--transport", transport, "box"), far.Home)
		r.viewer("kill-session", "-a", "-t", "keep")
	}
}

// From Linux 6.7, a user namespace can have a binfmt_misc of its own, so the machine is not changed.
func TestArm64HostUnderQemu(t *testing.T) {
	if runtime.GOARCH == "arm64" {
		t.Skip("every other test runs it")
	}
	r := newRig(t)
	qemu := testrig.Tool(t, "qemu-aarch64-static")
	rules := t.TempDir()
	mount := "mount -t binfmt_misc none " + rules
	needNamespace(t, mount)
	const (
		header = `\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00`
		mask   = `\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff`
	)
	script := fmt.Sprintf("%s\nprintf %%s ':arm64:M::%s:%s:%s:PF' >%s/register\nexec \"$@\"\n", mount, header, mask, qemu, rules)
	require.NoError(t, os.WriteFile(r.home+"/emulate", []byte(script), 0o600))
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", r.home+"/host", "tethermux/cmd/tethermux-host")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=arm64")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)

	via := fmt.Sprintf("env SIDE=far HOME=%s TETHERMUX_TMPDIR=%s unshare -Urm sh -e %s/emulate", r.far.Home, r.far.TmpDir, r.home)
	assert.Contains(t, r.exerciseHost("arm", "via", via, "--host-binary", r.home+"/host"), "qemu")
}
