package bench

import (
	"bytes"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// mosh shows a script through mosh, over a link with that round trip. It returns nil if mosh is not installed.
func (r *rig) mosh(script string, rtt time.Duration) *terminal {
	server, serverErr := exec.LookPath("mosh-server")
	client, clientErr := exec.LookPath("mosh-client")
	if serverErr != nil || clientErr != nil {
		r.Log("mosh is not installed, so it is left out")
		return nil
	}
	// A script that calls tmux must not reach the user's own server.
	out := r.run("env", "TMUX="+r.path("no-server")+",0,0", server, "new", "-i", "127.0.0.1", "-c", "256", "--", "sh", "-c", script)
	connect := regexp.MustCompile(`MOSH CONNECT (\d+) (\S+)`).FindStringSubmatch(out)
	detached := regexp.MustCompile(`pid = (\d+)`).FindStringSubmatch(out)
	require.True(r, connect != nil && detached != nil, out)
	pid, err := strconv.Atoi(detached[1])
	require.NoError(r, err)
	r.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGKILL) }) // its script gets a hang-up
	port := r.delayDatagrams("127.0.0.1:"+connect[1], rtt)
	return r.terminal([]string{"env", "MOSH_KEY=" + connect[2], client, "127.0.0.1", strconv.Itoa(port)})
}

// delayDatagrams returns a loopback port that relays UDP between one client and the target.
func (r *rig) delayDatagrams(target string, rtt time.Duration) int {
	server, err := net.ResolveUDPAddr("udp", target)
	require.NoError(r, err)
	relay, err := net.ListenUDP("udp", &net.UDPAddr{IP: server.IP})
	require.NoError(r, err)
	var relaying sync.WaitGroup
	relaying.Go(func() {
		var client *net.UDPAddr
		for buf := make([]byte, 64<<10); ; {
			n, from, err := relay.ReadFromUDP(buf)
			if err != nil {
				return
			}
			to := client
			if from.Port != server.Port {
				client = from
				to = server
			}
			datagram := bytes.Clone(buf[:n])
			time.AfterFunc(rtt/2, func() { _, _ = relay.WriteToUDP(datagram, to) }) // mosh expects some to be lost
		}
	})
	r.Cleanup(func() {
		relay.Close()
		relaying.Wait()
	})
	return relay.LocalAddr().(*net.UDPAddr).Port
}
