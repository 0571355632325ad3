package bench

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

const tarOverSSH side = "tar over ssh"

// copyWork is a folder on the host, and how often each way copies it.
type copyWork struct {
	name         string
	files, bytes int64
	rounds       int
}

func getFiles(r *rig) (figures []figure) {
	r.needProc()
	r.sshd = testrig.StartSSHD(r, testrig.SSHDOptions{Server: []string{"Subsystem sftp internal-sftp"}})
	small, large := copyWork{"1,000 files of 4 kB", 1000, 4000, 5}, copyWork{"One file of 1 GB", 1, 1e9, 3}
	smallDir, largeDir := r.plant(small), r.plant(large)
	figures = append(figures, r.compareCopies(small, smallDir, direct, "loopback")...)
	figures = append(figures, r.compareCopies(large, largeDir, direct, "loopback")...)
	// scp takes several round trips for each file, and the others nearly a minute for the large one.
	small.rounds, large.rounds = 3, 1
	r.sshd.WAN.Delay(100 * time.Millisecond)
	figures = append(figures, r.compareCopies(small, smallDir, shaped, "100 ms round trip")...)
	return append(figures, r.compareCopies(large, largeDir, shaped, "100 ms round trip")...)
}

// plant makes a folder of random files, which no link can compress.
func (r *rig) plant(work copyWork) string {
	dir := r.path("source")
	require.NoError(r, os.Mkdir(dir, 0o700))
	for i := range work.files {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint("file", i)))
		require.NoError(r, err)
		_, err = io.CopyN(file, rand.Reader, work.bytes)
		require.NoError(r, err)
		require.NoError(r, file.Close())
	}
	return dir
}

// compareCopies times whole commands. Each logs in, but for get beside an attached terminal.
func (r *rig) compareCopies(work copyWork, dir string, route []string, link string) []figure {
	detached, attached := r.session(ours, route), r.session(ours, route)
	r.run(detached.argv("exec sleep 3600", "--detach")...)
	defer attached.open(echoer).close()
	ssh := append([]string{testrig.Tool(r, "ssh"), "-F", r.sshd.Config}, route...)
	var peakKiB int
	get := func(s *session) func() time.Duration {
		return func() time.Duration {
			took, kib := r.timeCopy(dir, r.binary, "get", filepath.Base(s.file), dir)
			peakKiB = max(peakKiB, kib)
			return took
		}
	}
	other := func(argv ...string) func() time.Duration {
		return func() time.Duration {
			took, _ := r.timeCopy(dir, argv...)
			return took
		}
	}
	took := inTurn(work.rounds, get(detached), get(attached),
		other("sh", "-c", quote(append(ssh, quote("tar", "-cf", "-", "-C", filepath.Dir(dir), filepath.Base(dir)))...)+" | tar -xf -"))
	scp := other(testrig.Tool(r, "scp"), "-q", "-r", "-F", r.sshd.Config, route[0]+":"+dir, ".")()
	name := work.name + ", " + link
	figures := []figure{
		timeRatio(name+", attached", took[1], tarOverSSH, took[2], atMost(1), goal{}),
		timeRatio(name+", detached", took[0], tarOverSSH, took[2], atMost(1), goal{}),
	}
	figures[1].ours += fmt.Sprintf("; at most %d MiB", peakKiB>>10)
	figures[1].against += "; scp -r " + short(scp)
	return figures
}

// timeCopy runs a command in an empty folder, where it must leave an exact copy of dir.
func (r *rig) timeCopy(dir string, argv ...string) (took time.Duration, peakKiB int) {
	cmd := r.command(argv...)
	cmd.Dir = r.path("copy")
	require.NoError(r, os.Mkdir(cmd.Dir, 0o700))
	defer os.RemoveAll(cmd.Dir)
	syscall.Sync() // or this copy would pay for writing out the last
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	start := time.Now()
	require.NoError(r, cmd.Start())
	peak := make(chan int, 1)
	go func() { peak <- peakResident(cmd.Process.Pid) }()
	err := cmd.Wait()
	took = time.Since(start)
	require.NoError(r, err, "%q: %s", argv, &out)
	r.run("diff", "-r", dir, filepath.Join(cmd.Dir, filepath.Base(dir)))
	return took, <-peak
}
