package bench

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

const sshForward side = "ssh -L"

// tunnel is a near port that leads to a far server. A request is a line with two sizes, then
// so many bytes as the first; the answer has so many as the second.
type tunnel struct {
	*rig
	address string
	lead    *terminal
}

func (r *rig) transferServer() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r, err)
	r.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				var up, down int64
				in := bufio.NewReaderSize(conn, 1<<16)
				_, _ = fmt.Fscanln(in, &up, &down)
				if n, _ := io.CopyN(io.Discard, in, up); n == up {
					_ = writeZeros(conn, down)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

var zeros = make([]byte, 1<<16)

func writeZeros(w io.Writer, n int64) (err error) {
	for ; n > 0 && err == nil; n -= int64(len(zeros)) {
		_, err = w.Write(zeros[:min(n, int64(len(zeros)))])
	}
	return err
}

// tunnels returns ours and that of ssh, each beside a terminal that echoes.
func (r *rig) tunnels(route []string) (own, other *tunnel) {
	r.sshd = testrig.StartSSHD(r, testrig.SSHDOptions{Server: []string{"AllowTcpForwarding yes"}})
	far := r.transferServer()
	open := func(s side) *tunnel {
		address := fmt.Sprint("127.0.0.1:", testrig.FreePort(r))
		lead := r.session(s, append([]string{"-L", address + ":" + far}, route...)).open(echoer)
		r.Cleanup(lead.close)
		t := &tunnel{rig: r, address: address, lead: lead}
		r.until("the forward works", func() bool { return t.transfer(0, 1) == nil })
		return t
	}
	return open(ours), open(bare)
}

func (t *tunnel) transfer(up, down int64) error {
	conn, err := net.Dial("tcp", t.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(waitTimeout))
	fmt.Fprintln(conn, up, down)
	if err := writeZeros(conn, up); err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, &exactly{conn, down}, make([]byte, 1<<16))
	return err
}

// exactly is a reader that must give so many bytes.
type exactly struct {
	from io.Reader
	left int64
}

func (e *exactly) Read(p []byte) (int, error) {
	if e.left == 0 {
		return 0, io.EOF
	}
	n, err := io.ReadAtLeast(e.from, p[:min(int64(len(p)), e.left)], 1)
	e.left -= int64(n)
	if err != nil {
		return n, fmt.Errorf("%d bytes are missing: %w", e.left, err)
	}
	return n, nil
}

func (t *tunnel) timed(up, down int64) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		require.NoError(t, t.transfer(up, down))
		return time.Since(start)
	}
}

func forwardBulk(r *rig) (figures []figure) {
	compare := func(work string, own, other *tunnel, size int64) {
		took := inTurn(5, own.timed(0, size), other.timed(0, size), own.timed(size, 1), other.timed(size, 1))
		work = fmt.Sprintf("%d MB through a forward, %s", size/1e6, work)
		figures = append(figures,
			timeRatio(work+", down", took[0], sshForward, took[1], atMost(1.25), goal{}),
			timeRatio(work+", up", took[2], sshForward, took[3], atMost(1.25), goal{}))
	}
	own, other := r.tunnels(direct)
	compare("loopback", own, other, 200e6)
	own, other = r.tunnels(shaped)
	r.sshd.WAN.Delay(50 * time.Millisecond)
	compare("50 ms round trip", own, other, 40e6)
	return figures
}

func forwardConnection(r *rig) []figure {
	const trip = 200 * time.Millisecond
	own, other := r.tunnels(shaped)
	r.sshd.WAN.Delay(trip)
	took := inTurn(5, own.timed(0, 1), other.timed(0, 1))
	trips := func(d time.Duration) float64 { return math.Round(float64(d) / float64(trip)) }
	return []figure{{
		work: "Round trips to the first answer on a new connection", ours: short(took[0]),
		against: fmt.Sprintf("%s %s, %.0f", sshForward, short(took[1]), trips(took[1])),
		value:   trips(took[0]), unit: count, reach: atMost(trips(took[1])),
	}}
}

func echoBesideUpload(r *rig) []figure {
	own, other := r.tunnels(shaped)
	r.sshd.WAN.Limit(slowLink)
	idle, loaded, took := own.echoIdleThenLoaded()
	otherIdle, otherLoaded, otherTook := other.echoIdleThenLoaded()
	return []figure{{
		work:    "Key echo during an upload at 1 MB/s, p99 over idle",
		ours:    fmt.Sprintf("%s; idle %s", short(loaded), short(idle)),
		against: fmt.Sprintf("%s %s; idle %s", sshForward, short(otherLoaded), short(otherIdle)),
		value:   (loaded - idle).Seconds() * 1000, unit: millis, reach: atMost(100),
	}, timeRatio("That upload, of 15 MB", took, sshForward, otherTook, atMost(1.25), goal{})}
}

// echoIdleThenLoaded types from the upload's first byte to its last.
func (t *tunnel) echoIdleThenLoaded() (idle, loaded, upload time.Duration) {
	key := 'Ā'
	p99 := func(more func(taken int) bool) time.Duration {
		var samples []time.Duration
		for ; len(samples) == 0 || more(len(samples)); key++ {
			samples = append(samples, t.lead.press(string(key), string(key)))
			t.lead.watch(time.Duration(5+key%20) * time.Millisecond)
		}
		return percentile(samples, 99)
	}
	idle = p99(func(taken int) bool { return taken < 200 })
	var uploading sync.WaitGroup
	failed := make(chan error, 1)
	uploading.Go(func() {
		start := time.Now()
		failed <- t.transfer(15*slowLink, 1)
		upload = time.Since(start)
	})
	loaded = p99(func(int) bool { return len(failed) == 0 })
	uploading.Wait()
	require.NoError(t, <-failed)
	return idle, loaded, upload
}
