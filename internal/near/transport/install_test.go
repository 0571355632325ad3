package transport

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/test/testrig"
)

func glob(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	return paths
}

func TestLocalInstallsOnce(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SIDE", "far")
	t.Setenv("TETHERMUX_TMPDIR", t.TempDir())
	target := Target{Kind: Local, HostBinary: fakeHost(t, 300_000)}

	route := reaches(t, NewDialer(target, nil))
	assert.True(t, route.Uploaded)
	assert.Equal(t, []string{route.Dir}, glob(t, home, ".local/share/tethermux/*"))
	assert.Equal(t, readFile(t, target.HostBinary), readFile(t, route.Dir+"/tmux"))

	d := NewDialer(target, nil)
	assert.Implements(t, (*syscall.Conn)(nil), dial(t, d))
	assert.False(t, d.Route().Uploaded)
}

func TestInstallLeavesTheEnvironmentAlone(t *testing.T) {
	t.Parallel()
	target, _, _ := viaTarget(t)
	const state = `echo $(umask; trap; env | grep -v ^_= | sort | cksum)`
	cold := far(t, dial(t, NewDialer(target, nil)), state)
	assert.Equal(t, cold, far(t, dial(t, NewDialer(target, nil)), state))
	assert.Empty(t, far(t, dial(t, NewDialer(target, nil)), "echo $SSH_ASKPASS$SSH_ASKPASS_REQUIRE"))
}

func TestEveryShInstalls(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"dash", "bash", "zsh"} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			require.NoError(t, os.Symlink(testrig.Tool(t, name), bin+"/sh"))
			target, _, _ := viaTarget(t, "PATH="+bin+":/usr/bin:/bin")
			target.HostBinary = fakeHost(t, 300_000)
			assert.True(t, reaches(t, NewDialer(target, nil)).Uploaded)
			assert.False(t, reaches(t, NewDialer(target, nil)).Uploaded)
		})
	}
}

func TestHostWithoutGzip(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	for name := range strings.FieldsSeq("sh uname id mkdir ln cat chmod head dd wc mv rm touch cut sha256sum shasum") {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
	target, _, _ := viaTarget(t, "PATH="+bin)
	assert.True(t, reaches(t, NewDialer(target, nil)).Uploaded)
}

// Alpine and most small containers have no other tools.
func TestBusyBoxHost(t *testing.T) {
	t.Parallel()
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		t.Skip("busybox is not installed")
	}
	bin := t.TempDir()
	run(t, busybox, "--install", "-s", bin)
	target, _, _ := viaTarget(t, "PATH="+bin)
	target.HostBinary = fakeHost(t, 1<<20)
	assert.True(t, reaches(t, NewDialer(target, nil)).Uploaded)
	assert.False(t, reaches(t, NewDialer(target, nil)).Uploaded)
}

func TestDamageIsRepaired(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"emptied":           ": >tethermux-host",
		"replaced":          "echo 'exec sleep 600' >tethermux-host; touch -t 200101010000 .verified",
		"broken, same time": "echo 'exit 3' >tethermux-host; touch -t 200101010000 tethermux-host",
		"not executable":    "chmod 600 tethermux-host",
		"symlink removed":   "rm tmux",
		"symlink replaced":  "rm tmux; echo >tmux",
		"never verified":    "rm .verified",
	} {
		t.Run(name, func(t *testing.T) {
			target, _, _ := viaTarget(t)
			dir := reaches(t, NewDialer(target, nil)).Dir
			run(t, "sh", "-c", `cd "$0" && `+damage, dir)
			assert.True(t, reaches(t, NewDialer(target, nil)).Uploaded)
			assert.Equal(t, readFile(t, target.HostBinary), readFile(t, dir+"/tmux"))
			assert.False(t, reaches(t, NewDialer(target, nil)).Uploaded)
		})
	}
}

func TestFirstConnectionsRace(t *testing.T) {
	t.Parallel()
	target, home, _ := viaTarget(t)
	target.HostBinary = fakeHost(t, 300_000)
	var waits []func() error
	for range 6 {
		waits = append(waits, background(t, NewDialer(target, nil)))
	}
	for _, wait := range waits {
		require.NoError(t, wait())
	}
	assert.Len(t, glob(t, home, ".local/share/tethermux/*"), 1)
	assert.False(t, reaches(t, NewDialer(target, nil)).Uploaded)
}

func TestUnusableHome(t *testing.T) {
	t.Parallel()
	target, home, tmp := viaTarget(t)
	writeFile(t, home+"/.local", "") // stops root as well
	writeFile(t, home+"/.cache", "")
	shared := fmt.Sprintf("%s/tethermux-bin-%d", tmp, os.Getuid())

	require.NoError(t, os.Symlink(t.TempDir(), shared))
	err := fails(t, NewDialer(target, nil), "no folder on the host")
	assert.ErrorContains(t, err, "Not a directory")
	assert.ErrorContains(t, err, "belongs to another user")
	assert.Contains(t, fault.Hint(err), "XDG_DATA_HOME")

	require.NoError(t, os.Remove(shared))
	assert.Equal(t, shared, filepath.Dir(reaches(t, NewDialer(target, nil)).Dir))
	assert.False(t, reaches(t, NewDialer(target, nil)).Uploaded)
}

// mounted is a far side whose home is a tmpfs with these options, in namespaces of its own.
func mounted(t *testing.T, options string) (target Target, tmp string) {
	t.Helper()
	target, home, tmp := viaTarget(t)
	if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", home).Run() != nil {
		t.Skip("this user cannot mount in a namespace")
	}
	target.Dest += ` unshare -rm sh -c 'mount -t tmpfs -o ` + options + ` tmpfs "$HOME" && exec "$0"'`
	target.HostBinary = fakeHost(t, 1<<20)
	return target, tmp
}

func TestReadOnlyNoexecAndFullHomes(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"ro", "noexec", "size=64k", "nr_inodes=2"} {
		target, tmp := mounted(t, options)
		assert.Contains(t, reaches(t, NewDialer(target, nil)).Dir, tmp, options)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"size=64k", "nr_inodes=2"} {
		target, _ := mounted(t, options)
		target.Dest = strings.Replace(target.Dest, `&& exec`, `&& TETHERMUX_TMPDIR=$HOME exec`, 1)
		err := fails(t, NewDialer(target, nil), "No space left on device")
		assert.Contains(t, fault.Hint(err), "free some space")
	}
}

func TestFailedUploadLeavesNothing(t *testing.T) {
	t.Parallel()
	target, home, _ := viaTarget(t, `sh -c 'ulimit -f 16; exec "$0"'`)
	target.HostBinary = fakeHost(t, 1<<20)
	_ = fails(t, NewDialer(target, nil), "host binary")
	assert.Empty(t, glob(t, home, ".local/share/tethermux/*"))
}

func TestBinaryWithTheWrongHash(t *testing.T) {
	t.Parallel()
	target, home, _ := viaTarget(t)
	writeFile(t, target.HostBinary, "#!/bin/sh\necho 1234\n")
	assert.True(t, Permanent(fails(t, NewDialer(target, nil), "hash check")))
	assert.Empty(t, glob(t, home, ".local/share/tethermux/*"))
}

func TestUnservedPlatform(t *testing.T) {
	t.Parallel()
	bin := filepath.Dir(writeFile(t, t.TempDir()+"/uname", "#!/bin/sh\necho FreeBSD amd64\n"))
	target, _, _ := viaTarget(t, "PATH="+bin+":/usr/bin:/bin")
	target.HostBinary = ""
	err := fails(t, NewDialer(target, nil), "no host binary for freebsd/amd64")
	assert.Contains(t, fault.Hint(err), "--host-binary")
}

func TestSlowUploadShowsProgressAndSurvivesACut(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport Transport) {
		s := testrig.StartSSHD(t, testrig.SSHDOptions{})
		target := sshTarget(t, s, "wan", transport)
		console := newConsole(t)
		target.HostBinary = fakeHost(t, 3<<20)
		s.WAN.Limit(200_000)
		d := NewDialer(target, console)
		wait := background(t, d)
		require.Eventually(t, func() bool { return strings.Contains(console.shown(), "uploading") }, time.Minute, 10*time.Millisecond)
		s.WAN.Cut()
		err := wait()
		require.ErrorContains(t, err, "during the upload")
		assert.False(t, Permanent(err))
		require.Eventually(t, func() bool { return len(glob(t, s.Home, ".local/share/tethermux/*")) == 0 }, time.Minute, 10*time.Millisecond)

		s.WAN.Limit(0)
		assert.True(t, reaches(t, d).Uploaded)
	})
}

func TestViaFailures(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"":                  "empty",
		"a | b":             "cannot split",
		"'a":                "cannot split",
		"no-such-program x": "cannot run no-such-program",
		"true":              "ended before sh answered",
		`sh -c 'printf "no \033[2Jpod\n" >&2; exit 4'`: "(exit status 4): no \uFFFD[2Jpod",
	} {
		_ = fails(t, NewDialer(Target{Kind: Via, Dest: command, HostBinary: fakeHost(t, 0)}, nil), want)
	}
}

// srun --unbuffered makes the output a terminal that leaves bytes alone.
func TestViaThroughATerminal(t *testing.T) {
	t.Parallel()
	script := testrig.Tool(t, "script")
	if runtime.GOOS != "linux" {
		t.Skip("this needs the script of util-linux")
	}
	through := func(command string) *Dialer {
		target, _, _ := viaTarget(t, "SHELL=/bin/sh sh -c '"+strings.ReplaceAll(command, "SCRIPT", script+" /dev/null -qc")+"'")
		return NewDialer(target, nil)
	}
	assert.True(t, reaches(t, through(`exec SCRIPT "stty -opost; exec sh <&3" 3<&0 </dev/null`)).Uploaded)
	_ = fails(t, through(`exec SCRIPT "exec sh <&3" 3<&0 </dev/null`), "is a terminal")
	_ = fails(t, through(`exec SCRIPT sh`), "is a terminal")
}

func TestViaShowsWhatItWaitsForAndIsReaped(t *testing.T) {
	t.Parallel()
	console := newConsole(t)
	pidFile := t.TempDir() + "/pid"
	command := `sh -c 'trap "" TERM; echo $$ >` + pidFile + `; echo job is queued >&2; exec sleep 600'`
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool { return strings.Contains(console.shown(), "job is queued") }, time.Minute, 10*time.Millisecond)
	}()
	_, err := NewDialer(Target{Kind: Via, Dest: command, HostBinary: fakeHost(t, 0)}, console).Dial(ctx)
	require.ErrorIs(t, err, context.Canceled)
	var pid int
	_, err = fmt.Sscan(readFile(t, pidFile), &pid)
	require.NoError(t, err)
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}
