package bench

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// meter counts the bytes of one SSH connection, in both directions.
type meter struct {
	byteCount
	rig   *rig
	route []string
}

// meter passes the connection on to a port: the sshd's, or that of the shaped route.
func (r *rig) meter(to int) *meter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r, err)
	port := listener.Addr().(*net.TCPAddr).Port
	m := &meter{rig: r, route: []string{"-p", strconv.Itoa(port), "-o", fmt.Sprintf("HostKeyAlias=[127.0.0.1]:%d", r.sshd.Port), "box"}}
	var pumps sync.WaitGroup
	pumps.Go(func() {
		near, err := listener.Accept()
		listener.Close()
		if err != nil {
			return
		}
		defer near.Close()
		far, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", to))
		if err != nil {
			return
		}
		pumps.Go(func() {
			defer far.Close()
			_, _ = io.Copy(far, io.TeeReader(near, m))
		})
		_, _ = io.Copy(near, io.TeeReader(far, m))
	})
	r.Cleanup(func() {
		listener.Close()
		pumps.Wait()
	})
	return m
}

// awaitQuiet returns the count once it has stood still for so long.
func (m *meter) awaitQuiet(quiet time.Duration) (total int64) {
	m.rig.until("the link is quiet", func() bool {
		total = m.Load()
		m.rig.sleep(quiet)
		return total == m.Load()
	})
	return total
}
