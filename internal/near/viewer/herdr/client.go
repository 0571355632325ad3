package herdr

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"tethermux/internal/shared/fault"
)

const (
	// maxLine allows for the snapshot of a session with thousands of panes.
	maxLine = 8 << 20
	// callTimeout is needed because herdr sets no deadline of its own on a call.
	callTimeout = 5 * time.Second
)

// Error is a request that herdr refused.
type Error struct {
	Method  string `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("herdr refused %s: %s (%s)", e.Method, fault.Short(e.Message), fault.Short(e.Code))
}

// errProtocol marks an answer that herdr should never give.
var errProtocol = errors.New("not herdr's protocol")

// isNotFound reports whether err is about a pane or tab that has closed or moved.
func isNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.HasSuffix(e.Code, "_not_found")
}

// Socket returns the path of the API socket, as herdr's own commands find it.
func Socket(getenv func(string) string) string {
	if path := getenv("HERDR_SOCKET_PATH"); path != "" {
		return path
	}
	dir := filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")), "herdr")
	if session := getenv("HERDR_SESSION"); session != "" && session != "default" {
		dir = filepath.Join(dir, "sessions", session)
	}
	return filepath.Join(dir, "herdr.sock")
}

// client makes a connection for each request, as herdr requires.
type client struct {
	socket string
	sent   atomic.Uint64
}

// stream is a connection whose request has been answered. It ends with its context.
type stream struct {
	lines *bufio.Scanner
	close func()
}

func (c *client) call(ctx context.Context, method string, p params) (*result, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	r, s, err := c.open(ctx, method, p)
	if err == nil {
		s.close()
	}
	return r, err
}

func (c *client) open(ctx context.Context, method string, p params) (*result, *stream, error) {
	conn, err := (&net.Dialer{Timeout: callTimeout}).DialContext(ctx, "unix", c.socket)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reach herdr: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	s := &stream{lines: bufio.NewScanner(conn), close: func() { stop(); conn.Close() }}
	s.lines.Buffer(nil, maxLine)

	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	r, err := s.exchange(conn, request{ID: "tethermux-" + strconv.FormatUint(c.sent.Add(1), 10), Method: method, Params: p})
	if err != nil {
		s.close()
		if _, refused := errors.AsType[*Error](err); !refused {
			err = fmt.Errorf("no answer from herdr to %s: %w", method, cmp.Or(ctx.Err(), err))
		}
		return nil, nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return r, s, nil
}

func (s *stream) exchange(w io.Writer, req request) (*result, error) {
	if err := json.NewEncoder(w).Encode(req); err != nil {
		return nil, err
	}
	if !s.lines.Scan() {
		return nil, cmp.Or(s.lines.Err(), io.ErrUnexpectedEOF)
	}
	var r reply
	if err := json.Unmarshal(s.lines.Bytes(), &r); err != nil {
		return nil, fmt.Errorf("%w: %w", errProtocol, err)
	}
	switch {
	// herdr has no id to echo for a request that it cannot decode.
	case r.Error != nil && (r.ID == req.ID || r.ID == ""):
		r.Error.Method = req.Method
		return nil, r.Error
	case r.ID != req.ID:
		return nil, fmt.Errorf("%w: the reply is for request %.40q", errProtocol, r.ID)
	case r.Result == nil:
		return nil, fmt.Errorf("%w: the reply has no result", errProtocol)
	}
	return r.Result, nil
}
