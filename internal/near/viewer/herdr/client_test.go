package herdr

import (
	"bufio"
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/test/testrig"
)

// answering returns a socket that gives one request this answer, then says no more.
func answering(t *testing.T, answer string) string {
	socket := filepath.Join(testrig.ShortDir(t), "s")
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = bufio.NewReader(conn).ReadString('\n')
		_, _ = io.WriteString(conn, answer)
		_, _ = io.Copy(io.Discard, conn)
	}()
	return socket
}

func TestBadAnswers(t *testing.T) {
	for answer, want := range map[string]error{
		`{"id":"another","result":{}}`:          errProtocol,
		`{"id":"another","error":{"code":"x"}}`: errProtocol,
		`{"id":"","result":{}}`:                 errProtocol,
		`{"id":"tethermux-1"}`:                  errProtocol,
		`HTTP/1.1 400`:                          errProtocol,
		strings.Repeat(" ", maxLine+1):          bufio.ErrTooLong,
	} {
		_, err := (&client{socket: answering(t, answer+"\n")}).call(t.Context(), "ping", params{})
		assert.ErrorIs(t, err, want, "%.40s", answer)
	}
}

func TestRefusalsAreTyped(t *testing.T) {
	for _, id := range []string{"tethermux-1", ""} {
		socket := answering(t, `{"id":"`+id+`","error":{"code":"invalid_request","message":"no\u001b[2J"}}`+"\n")
		_, err := (&client{socket: socket}).call(t.Context(), "ping", params{})
		var refused *Error
		require.ErrorAs(t, err, &refused)
		assert.Equal(t, "invalid_request", refused.Code)
		assert.EqualError(t, err, "herdr refused ping: no\ufffd[2J (invalid_request)")
	}
}

func TestSilenceEndsAtTheDeadline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := (&client{socket: answering(t, `{"id":`)}).call(ctx, "ping", params{})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestOldProtocolIsRefused(t *testing.T) {
	_, err := Attach(t.Context(), answering(t, `{"id":"tethermux-1","result":{"version":"0.8.0","protocol":19}}`+"\n"), "w1:p1")
	assert.EqualError(t, err, "herdr 0.8.0 speaks protocol 19, and 20 or later is needed")
	assert.Contains(t, fault.Hint(err), "upgrade herdr")
}

func TestSocket(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"/h/.config/herdr/herdr.sock":    {"HOME": "/h", "HERDR_SESSION": "default"},
		"/x/herdr/sessions/s/herdr.sock": {"HOME": "/h", "XDG_CONFIG_HOME": "/x", "HERDR_SESSION": "s"},
		"/given":                         {"HERDR_SOCKET_PATH": "/given", "HERDR_SESSION": "s"},
	} {
		assert.Equal(t, want, Socket(func(name string) string { return env[name] }))
	}
}
