package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// callerVerb makes this test binary a lead, which runs tmux as an agent would and times it there.
const callerVerb = "caller"

type outcome struct {
	Output, Failure string
	Took            time.Duration
}

func serveCalls(socket string) error {
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		return err
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	for calls, outcomes := json.NewDecoder(conn), json.NewEncoder(conn); ; {
		var args []string
		if err := calls.Decode(&args); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start := time.Now()
		out, err := exec.Command(tmux, args...).CombinedOutput()
		done := outcome{Took: time.Since(start), Output: strings.TrimSpace(string(out))}
		if err != nil {
			done.Failure = err.Error()
		}
		if err := outcomes.Encode(done); err != nil {
			return err
		}
	}
}

// workspace is a session whose lead takes calls. It runs in a near tmux, the viewer, so that
// tethermux has its viewer's work to do as well.
type workspace struct {
	*session
	viewer   string
	conn     net.Conn
	outcomes *json.Decoder
}

// viewed returns a workspace that has no lead yet.
func (r *rig) viewed(s side, route []string) *workspace {
	w := &workspace{viewer: r.path("viewer")}
	r.Cleanup(func() { _ = exec.CommandContext(context.Background(), r.tmux, "-S", w.viewer, "kill-server").Run() })
	w.session = r.session(s, route)
	return w
}

func (r *rig) workspace(s side, route []string) *workspace {
	w := r.viewed(s, route)
	self, err := os.Executable()
	require.NoError(r, err)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: r.path("calls")})
	require.NoError(r, err)
	defer listener.Close()
	argv := w.argv("exec "+quote(self, callerVerb, listener.Addr().String()), "--viewer", "tmux")
	w.inViewer("new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(lines), quote(argv...)+"; exec cat")
	require.NoError(r, listener.SetDeadline(time.Now().Add(waitTimeout)))
	defer context.AfterFunc(r.ctx, func() { listener.Close() })()
	w.conn, err = listener.Accept()
	if err != nil {
		r.Fatalf("the lead did not start: %v\n%s", err, w.inViewer("capture-pane", "-p"))
	}
	r.Cleanup(w.end)
	w.outcomes = json.NewDecoder(w.conn)
	require.NotNil(r, w.find(), "the lead's $TMUX names no server")
	return w
}

func (w *workspace) end() {
	w.session.end()
	w.conn.Close()
}

func (w *workspace) inViewer(args ...string) string {
	return w.run(append([]string{w.tmux, "-u", "-f", "/dev/null", "-S", w.viewer}, args...)...)
}

// call runs tmux in the lead. It must succeed.
func (w *workspace) call(args ...string) outcome {
	require.NoError(w, w.ctx.Err())
	require.NoError(w, w.conn.SetDeadline(time.Now().Add(waitTimeout)))
	require.NoError(w, json.NewEncoder(w.conn).Encode(args))
	var done outcome
	require.NoError(w, w.outcomes.Decode(&done))
	require.Empty(w, done.Failure, "%s: tmux %q: %s", w.side, args, done.Output)
	return done
}

// timed is a trial of one call.
func (w *workspace) timed(args ...string) func() time.Duration {
	return func() time.Duration { return w.call(args...).Took }
}

// shown waits until the viewer has so many panes, the lead's among them.
func (w *workspace) shown(panes int) {
	w.until(fmt.Sprint("the viewer has ", panes, " panes"), func() bool {
		return strings.Count(w.inViewer("list-panes", "-a"), "\n") == panes
	})
}

// fill opens panes with the command, and waits until each has printed its history and is shown.
func (w *workspace) fill(command string, panes int, script string) {
	for range panes {
		w.call(command, "-d", script+"; printf '\\033]2;filled\\007'; exec cat")
	}
	var sizes []string
	w.until("every pane is full", func() bool {
		sizes = strings.Fields(w.call("list-panes", "-a", "-F", "#{?#{==:#{pane_title},filled},#{history_size},}").Output)
		return len(sizes) == panes
	})
	for _, size := range sizes {
		kept, _ := strconv.Atoi(size)
		require.GreaterOrEqual(w, kept, history*9/10, "%s: a history is not full", w.side) // tmux trims a tenth at a time
	}
	if w.side == ours {
		w.shown(panes + 1)
	}
}
