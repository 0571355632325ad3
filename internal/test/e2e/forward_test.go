package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/test/testrig"
)

// answerAfterEOF starts a server that sends back what it got, but only once the client has half-closed.
func answerAfterEOF(t *testing.T) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			data, _ := io.ReadAll(conn)
			_, _ = conn.Write(data)
			_ = conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func carries(port, size int) bool {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testrig.Timeout))
	data := make([]byte, size)
	_, _ = rand.Read(data)
	_, _ = conn.Write(data)
	_ = conn.(*net.TCPConn).CloseWrite()
	got, err := io.ReadAll(conn)
	return err == nil && bytes.Equal(data, got)
}

func TestForwardsOutliveReconnectsAndReattaching(t *testing.T) {
	for _, transport := range []string{"builtin", "openssh"} {
		t.Run(transport, func(t *testing.T) {
			r := newRig(t)
			far := answerAfterEOF(t)
			byFlag := testrig.FreePort(t)
			byConfig := testrig.FreePort(t)
			byCommand := testrig.FreePort(t)
			r.far.Configure(t, fmt.Sprintf("LocalForward %d localhost:%d", byConfig, far))
			w := r.open("w", "wan", "--transport", transport, "-L", fmt.Sprintf("%d:localhost:%d", byFlag, far))
			w.ok(w.cli("forward", "w", fmt.Sprintf("%d:%d", byCommand, far)))
			allCarry := func() bool { return carries(byFlag, 9) && carries(byConfig, 9) && carries(byCommand, 9) }
			w.until("the forwards work", allCarry)
			assert.True(t, carries(byFlag, 10<<20))
			assert.Equal(t, 3, strings.Count(w.ok(w.cli("ls")), "forward localhost:"))
			for _, record := range w.records(decisions("desk.forward")) {
				assert.Equal(t, audit.User+" allow", record.Caller+" "+record.Decision)
			}
			assert.Len(t, w.records(decisions("desk.forward")), 3)

			w.far.WAN.Cut()
			w.until("they work after a reconnect", allCarry)
			w.detach()
			assert.False(t, carries(byFlag, 9))
			w.attach()
			w.until("they work after attaching", func() bool { return carries(byConfig, 9) && carries(byCommand, 9) })
			w.showing(fmt.Sprintf("forwarding localhost:%d", byCommand))
			assert.False(t, carries(byFlag, 9), "-L lasts for one attach")

			w.ok(w.cli("forward", "w", strconv.Itoa(byCommand), "--stop"))
			assert.False(t, carries(byCommand, 9))
			assert.Equal(t, 1, w.cli("forward", "w", strconv.Itoa(byCommand), "--stop").status)
			w.detach()
			assert.NotContains(t, w.ok(w.cli("forward", "w")), " -> ")
		})
	}
}

func TestForwardsThatCannotWorkSayWhy(t *testing.T) {
	r := newRig(t)
	taken := answerAfterEOF(t)
	w := r.open("w", "box", "-L", strconv.Itoa(taken))
	assert.Contains(t, w.cli("forward", "w", strconv.Itoa(taken)).stderr, "is in use")
	near := testrig.FreePort(t)
	w.ok(w.cli("forward", "w", fmt.Sprintf("%d:%d", near, testrig.FreePort(t))))
	assert.False(t, carries(near, 9))
	w.viewer("send-keys", "-t", w.lead, "C-]", "d")
	left := w.exits(w.lead, 0)
	assert.Contains(t, left, fmt.Sprintf("port %d is in use", taken))
	assert.Contains(t, left, "connection refused")

	r.configure("[policy]\ndeny_methods = [\"desk.forward\"]\n")
	w = r.open("denied", "box")
	assert.Contains(t, w.cli("forward", "denied", strconv.Itoa(near)).stderr, "deny_methods")
	assert.Equal(t, audit.Deny, w.records(decisions("desk.forward"))[0].Decision)
}

func TestAForwardOfADetachedTeamRunsInTheForeground(t *testing.T) {
	t.Parallel()
	w := newRig(t).open("w", "wan")
	w.detach()
	near := testrig.FreePort(t)
	pane := w.start("forward", "w", fmt.Sprintf("%d:%d", near, answerAfterEOF(t)))
	w.until("it works", func() bool { return carries(near, 1<<20) })
	assert.Contains(t, w.cli("forward", "w", strconv.Itoa(near)).stderr, "the workspace w")
	w.far.WAN.Cut()
	w.showing("reconnecting")
	w.until("it works again", func() bool { return carries(near, 9) })
	assert.Len(t, w.records(decisions("desk.forward")), 1)
	w.tmux("kill-server")
	w.exits(pane, 1)
	assert.False(t, carries(near, 9))
}
