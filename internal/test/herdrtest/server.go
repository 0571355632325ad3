// Package herdrtest is a fake herdr for tests, written from herdr 0.8.2's API. Its panes run real
// processes on real PTYs.
package herdrtest

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// Server is one herdr session.
type Server struct {
	Socket string

	t       testing.TB
	env     []string
	running sync.WaitGroup

	mu          sync.Mutex
	panes       []*Pane
	tabs        []*Tab
	focused     *Pane
	serial      int
	toasts      string
	calls       []Call
	events      [][]byte
	subscribers []net.Conn
}

// Call is a request that the server got.
type Call struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	Params Params `json:"params"`
}

// Params has the fields of every method that the server knows.
type Params struct {
	PaneID      string `json:"pane_id"`
	TabID       string `json:"tab_id"`
	WorkspaceID string `json:"workspace_id"`
	TabLabel    string `json:"tab_label"`
	Root        *Node  `json:"root"`
	Path        []bool `json:"path"`
	Focus       bool
	Ratio       float64
	Destination Destination

	Label, Mode, Agent, State, Title, Body string
}

// Destination is where pane.move puts a pane.
type Destination struct {
	TabID        string `json:"tab_id"`
	TargetPaneID string `json:"target_pane_id"`
	WorkspaceID  string `json:"workspace_id"`
	Ratio        float64

	Type, Split, Label string
}

type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Start returns a server with no panes, which ends with the test. Its panes get env.
func Start(t testing.TB, env []string) *Server {
	s := &Server{Socket: filepath.Join(testrig.ShortDir(t), "herdr.sock"), t: t, env: env}
	listener, err := net.Listen("unix", s.Socket)
	require.NoError(t, err)
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(conn) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		s.DropSubscribers()
		s.mu.Lock()
		for len(s.panes) > 0 {
			s.close(s.panes[0], "pane_closed")
		}
		s.mu.Unlock()
		s.running.Wait()
	})
	return s
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	line, err := bufio.NewReader(conn).ReadBytes('\n')
	if err != nil {
		return
	}
	var call Call
	requireValid(s.t, "request", line)
	assert.NoError(s.t, json.Unmarshal(line, &call))

	s.mu.Lock()
	s.calls = append(s.calls, call)
	result, refused := s.answer(call.Method, call.Params)
	kind := "success_response"
	if refused != nil {
		kind = "error_response"
	}
	_, _ = conn.Write(s.encode(kind, struct {
		ID     string   `json:"id"`
		Result *outcome `json:"result,omitempty"`
		Error  *refusal `json:"error,omitempty"`
		Newer  bool     `json:"from_a_newer_herdr"`
	}{ID: call.ID, Result: result, Error: refused}))
	if call.Method != "events.subscribe" {
		s.mu.Unlock()
		return
	}
	// herdr replays old events, and ends the stream at any further byte.
	_, _ = conn.Write(slices.Concat(s.events...))
	s.subscribers = append(s.subscribers, conn)
	s.mu.Unlock()
	_, _ = io.CopyN(io.Discard, conn, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = slices.DeleteFunc(s.subscribers, func(c net.Conn) bool { return c == conn })
}

func (s *Server) encode(kind string, message any) []byte {
	line, err := json.Marshal(message)
	assert.NoError(s.t, err)
	requireValid(s.t, kind, line)
	return append(line, '\n')
}

// emit takes the event's data as a result, whose fields it shares.
func (s *Server) emit(data outcome) {
	line := s.encode("event", struct {
		Event string  `json:"event"`
		Data  outcome `json:"data"`
	}{data.Type, data})
	s.events = append(s.events, line)
	for _, conn := range s.subscribers {
		_, _ = conn.Write(line)
	}
}

// Calls returns the parameters of each request for a method so far.
func (s *Server) Calls(method string) (params []Params) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.calls {
		if call.Method == method {
			params = append(params, call.Params)
		}
	}
	return params
}

// Subscribers counts the open event streams.
func (s *Server) Subscribers() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.subscribers)
}

// DropSubscribers ends every event stream, and forgets the events so far.
func (s *Server) DropSubscribers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.subscribers {
		conn.Close()
	}
	s.subscribers, s.events = nil, nil
}

// Do carries out a request as the user would: it is not among the Calls, and must succeed.
func (s *Server) Do(method string, p Params) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	_, refused := s.answer(method, p)
	require.Nil(s.t, refused)
}

// AnswerNotifications sets the reason with which each notification is answered. As in herdr, it is "disabled" at first.
func (s *Server) AnswerNotifications(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.toasts = reason
}
