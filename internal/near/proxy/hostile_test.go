//go:build unported

package proxy

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/near/control"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// hostileText would read the clipboard, ask for the title, drive kitty and reverse the text after it.
const hostileText = "\x1b]52;c;?\a\x1b[21t\x1bP@kitty-cmd{}\x1b\\\u009b6n\u202e"

func assertHarmless(t *testing.T, where, text string) {
	t.Helper()
	for _, part := range []string{"\x1b]52", "\x1b[21t", "\x1bP", "\u009b", "\u202e"} {
		assert.False(t, strings.Contains(text, part), "%s has %q", where, part)
	}
}

func raw(kind wire.Kind, payload string) wire.Frame {
	return wire.Frame{Kind: kind, Payload: []byte(payload)}
}

func (r *rig) endsInProtocolError() {
	r.t.Helper()
	status, err := r.wait()
	require.ErrorIs(r.t, err, wire.ErrProtocol)
	assert.Equal(r.t, 1, status)
	assert.Regexp(r.t, `^far\.invalid: protocol error: [ -~]{1,80}$`, err.Error())
	assert.Contains(r.t, fault.Hint(err), "not to be trusted")
	r.shows()
}

// dropsTheLink checks that the proxy hangs up, and then serves a link that behaves.
func (r *rig) dropsTheLink() {
	r.t.Helper()
	h := r.answer()
	h.welcome(welcomeWith(0))
	h.open(1, 2)
	r.shows(2)
	r.stop()
}

func TestASnapshotAddsNoPane(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	forged := wire.Update{Focus: new(relay.SurfaceID(7)), Windows: []wire.Window{{Name: "forged", Layout: &wire.Layout{}}}}
	for _, id := range span(0, 1000) {
		forged.Panes = append(forged.Panes, wire.Pane{ID: id})
		forged.Windows[0].Layout.Children = append(forged.Windows[0].Layout.Children, wire.Layout{Pane: id})
		forged.Windows = append(forged.Windows, wire.Window{ID: wire.WindowID(id + 1)})
	}
	h.send(wire.Message(wire.KindUpdate, 0, forged), wire.Message(wire.KindWelcome, 0, welcomeWith(span(0, 9)...)))
	assert.Equal(t, relay.CodeSurfaceDenied, h.ask(asked(1, 7, relay.Respawn{})).Denial.Code)

	h.open(2, 1)
	r.shows(1)
	scene := r.scene(func(s *viewer.Scene) bool { return s.Pane(1) != nil })
	assert.Len(t, scene.Panes, 2)
	assert.Len(t, scene.Windows, 1)
	assert.Equal(t, []relay.SurfaceID{0}, viewer.Leaves(scene.Windows[0].Layout))
	assert.ErrorContains(t, control.Show("box", 7), "has no pane %7")
	r.stop()
}

func TestALaterWelcomeAddsNoPane(t *testing.T) {
	r := newRig(t)
	r.attach().stream.Close()
	h := r.answer()
	h.welcome(welcomeWith(span(0, 9)...))
	h.describe(span(0, 9)...)
	h.open(1, 20)
	r.shows(20)
	r.stop()
}

func TestANewWorkspaceHoldsOnlyItsLead(t *testing.T) {
	r := newRig(t)
	r.options.Launch = &launch.Spec{}
	h := r.start()
	welcome := welcomeWith(span(0, 9)...)
	welcome.Created, welcome.Workspace = true, h.hello.Launch.Workspace
	h.welcome(welcome)
	h.describe(span(0, 9)...)
	e := split(1, 1)
	e.Line = relay.Encode(relay.NewRequest("r1", welcome.Workspace, 3, relay.Close{}))
	assert.Equal(t, relay.CodeSurfaceDenied, h.ask(e).Denial.Code)
	r.stop()
	r.shows()
}

func TestAThousandPanesStopAtThePolicysLimit(t *testing.T) {
	limit := relay.SurfaceID(authz.DefaultPolicy().MaxPanes)
	for name, c := range map[string]struct {
		open        func(h *fakeHost)
		quarantined int
	}{
		"claimed in the welcome": {func(h *fakeHost) { h.welcome(welcomeWith(span(0, 1000)...)) }, 1000 - int(limit)},
		"asked for": {func(h *fakeHost) {
			h.welcome(welcomeWith(0))
			for _, id := range span(1, 1000) {
				assert.Equal(h.t, id >= limit, h.ask(split(2*uint64(id), id)).Denial != nil)
				h.tell(happened(2*uint64(id)+1, wire.Started, id))
			}
		}, 0},
		"decided by the host": {func(h *fakeHost) {
			h.welcome(welcomeWith(0))
			for _, id := range span(1, 1000) {
				h.tell(decided(split(2*uint64(id), id)), happened(2*uint64(id)+1, wire.Started, id))
			}
		}, 1000 - int(limit)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			h := r.start()
			c.open(h)
			h.describe(span(0, 1000)...)
			r.shows(span(1, limit)...)
			r.stop()
			r.shows(span(1, limit)...)
			stored, err := r.options.Folder.Load()
			require.NoError(t, err)
			assert.Len(t, stored.Panes, int(limit))
			assert.Len(t, stored.Quarantined, c.quarantined)
		})
	}
}

func TestForeignIdsAreDenied(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	number := uint64(0)
	for params, code := range map[string]relay.Code{
		`"workspace_id":"THEIRS","surface_id":"%0"`:                        relay.CodeWorkspaceDenied,
		`"preferred_workspace_id":"OURS","surface_id":"%0"`:                relay.CodeWorkspaceDenied,
		`"workspace_id":"OURS","surface_id":"%1"`:                          relay.CodeSurfaceDenied,
		`"workspace_id":"OURS","surface_id":"%0; id"`:                      relay.CodeSurfaceDenied,
		`"workspace_id":"OURS","surface_id":"%0","Surface_ID":"%1"`:        relay.CodeInvalidParams,
		`"workspace_id":"THEIRS","workspace_id":"OURS","surface_id":"%0"`:  relay.CodeInvalidRequest,
		`"workspace_id":"OURS","surface_id":"%0","bridge":["/bin/sh","x"]`: relay.CodeInvalidParams,
	} {
		number++
		e := split(number, 1)
		ids := strings.NewReplacer("OURS", string(workspaceID), "THEIRS", string(foreignID))
		e.Line = []byte(`{"id":"r","method":"surface.split","params":{` + ids.Replace(params) + `}}`)
		verdict := h.ask(e)
		require.NotNil(t, verdict.Denial, params)
		assert.Equal(t, code, verdict.Denial.Code, params)
		records := r.log.records(t)
		assert.Equal(t, code, records[len(records)-1].Code, "the record precedes the verdict")
	}
	r.stop()
	r.shows()
}

func TestAWelcomeForAnotherWorkspaceIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		reconnect bool
		change    func(*wire.Welcome)
	}{
		"a command for a workspace": {false, func(w *wire.Welcome) { w.Workspace = "$(id)" }},
		"a path for a daemon":       {false, func(w *wire.Welcome) { w.Daemon = "../../x" }},
		"created unasked":           {false, func(w *wire.Welcome) { w.Created = true }},
		"another workspace":         {true, func(w *wire.Welcome) { w.Workspace = foreignID }},
		"another daemon":            {true, func(w *wire.Welcome) { w.Daemon = otherDaemon }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			h := r.start()
			if c.reconnect {
				h.welcome(welcomeWith(0))
				h.stream.Close()
				h = r.answer()
			}
			welcome := welcomeWith(0, 1)
			c.change(&welcome)
			h.welcome(welcome)
			if c.reconnect {
				r.dropsTheLink()
			} else {
				r.endsInProtocolError()
			}
		})
	}
}

func TestWhatNoDaemonWouldSendEndsTheLinkInLittleMemory(t *testing.T) {
	list := func(key, element string, bytes int) string {
		return `{"` + key + `":[` + strings.Repeat(element+",", bytes/(len(element)+1)-20) + element + `]}`
	}
	deep := `{"windows":[{"layout":` + strings.Repeat(`{"c":[`, 20000) + strings.Repeat(`]}`, 20000) + `}]}`
	for name, c := range map[string]struct {
		first bool
		bytes []byte
	}{
		"a frame of 4 GiB":            {false, binary.BigEndian.AppendUint32([]byte{byte(wire.KindUpdate), 0, 0, 0, 0}, math.MaxUint32)},
		"a profile's chatter":         {true, []byte("Welcome to the machine\n")},
		"an oversized welcome":        {true, raw(wire.KindWelcome, strings.Repeat(" ", maxWelcome)+"{}").Append(nil)},
		"an oversized update":         {false, raw(wire.KindUpdate, strings.Repeat(" ", maxUpdate)+"{}").Append(nil)},
		"a welcome that inflates":     {true, raw(wire.KindWelcome, list("warnings", `""`, maxWelcome)).Append(nil)},
		"panes that inflate":          {false, raw(wire.KindUpdate, list("panes", "{}", maxUpdate)).Append(nil)},
		"numbers that inflate":        {false, raw(wire.KindUpdate, list("panes", "0", maxUpdate)).Append(nil)},
		"a layout that inflates":      {false, raw(wire.KindUpdate, `{"windows":[{"layout":`+list("c", "{}", maxUpdate-99)+`}]}`).Append(nil)},
		"a bottomless layout":         {false, raw(wire.KindUpdate, deep).Append(nil)},
		"an entry that is no JSON":    {false, raw(wire.KindEntry, hostileText).Append(nil)},
		"a pane id that is a command": {false, raw(wire.KindUpdate, `{"panes":[{"id":"%1; id"}]}`).Append(nil)},
		"the last pane id":            {false, split(1, math.MaxInt32).Frame().Append(nil)},
		"a short pong":                {false, raw(wire.KindPong, "x").Append(nil)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			h := r.start()
			if !c.first {
				h.welcome(welcomeWith(0))
			}
			_, before := memory()
			_, _ = h.stream.Write(c.bytes)
			if c.first {
				r.endsInProtocolError()
			} else {
				r.dropsTheLink()
				assert.Contains(t, string(r.log.text(t)), `"what":"drop","detail":"protocol error: `)
			}
			_, after := memory()
			assert.Less(t, after-before, int64(16<<20))
		})
	}
}

func TestALayoutReachesTheViewerNoLargerThanItsPanes(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.open(1, 1)
	wide := wire.Layout{Weight: math.MaxInt}
	for i := range 20000 {
		wide.Children = append(wide.Children, wire.Layout{Pane: relay.SurfaceID(i % 50), Weight: math.MinInt})
	}
	for range 4000 {
		wide = wire.Layout{Weight: math.MaxInt, Children: []wire.Layout{wide, {Pane: 1}}}
	}
	h.send(wire.Message(wire.KindUpdate, 0, wire.Update{Windows: []wire.Window{{Name: "deep", Layout: &wide}}}))
	layout := r.scene(func(s *viewer.Scene) bool { return s.Windows[0].Name == "deep" }).Windows[0].Layout
	assert.Equal(t, []wire.Layout{{Pane: 0, Weight: 1}, {Pane: 1, Weight: 1}}, layout.Children)
	r.stop()
}

func TestAFloodOfLargeFramesIsNotKept(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	before, _ := memory()
	bulk := strings.Repeat("x", 2<<20)
	for n := range uint64(16) {
		h.send(raw(unknownKind, bulk), raw(wire.KindClipboard, bulk), raw(wire.KindDone, bulk), output(99, bulk), raw(wire.KindPipeData, bulk))
		h.tell(wire.Entry{Number: n + 1, What: wire.Asked, Line: []byte(bulk)})
	}
	h.tell(split(17, 1))
	for expect[wire.Verdict](h, wire.KindVerdict).Number != 17 {
		continue
	}
	after, _ := memory()
	assert.Less(t, after-before, int64(12<<20))
	assert.Less(t, len(r.log.text(t)), 1<<20)
	r.stop()
}

func TestAHostThatNeverReadsHoldsNothingUp(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	for n := range uint64(2000) {
		h.tell(asked(n+1, 9, relay.Close{}))
	}
	status, err := control.Status("box")
	require.NoError(t, err)
	assert.True(t, status.Attached)

	_, err = r.keyboard.WriteString("typed\x1dd")
	require.NoError(t, err)
	code, err := r.wait()
	require.NoError(t, err)
	assert.Zero(t, code)
	assert.Contains(t, r.log.summary(t), "2000 deny %9 remote_relay_surface_denied")
}

func TestAHostThatLetsTooMuchPileUpLosesItsLink(t *testing.T) {
	r := newRig(t)
	r.attach()
	conn := r.proxy.connector.link.Load().Conn
	conn.Send(wire.Frame{Kind: wire.KindPing})
	testrig.Until(t, "a blocked write", conn.Busy)
	filler := wire.Frame{Kind: wire.KindPing, Payload: make([]byte, 1<<20)}
	for range 2*maxUnsent>>20 + 1 { // one batch may be in the write already
		conn.Send(filler)
	}
	r.dropsTheLink()
	assert.Contains(t, string(r.log.text(t)), wire.ErrBacklog.Error())
}

func TestOutputBeyondCreditEndsTheLink(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	credit := expect[wire.Open](h, wire.KindOpen).Credit
	h.send(output(h.view, strings.Repeat("#", credit+wire.Overdraft+wire.MaxChunk+1)))
	r.dropsTheLink()
	assert.Contains(t, string(r.log.text(t)), "more output came than was asked for")
	assert.NotContains(t, r.screen.String(), "#")
}

func TestReplayedAndLateNumbersDoNothing(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.open(10, 1)
	h.tell(split(10, 2), split(3, 2), decided(split(11, 2)), happened(4, wire.Started, 2), happened(5, wire.Closed, 1))
	h.describe(2)
	h.open(12, 3)
	r.shows(1, 3)
	assert.Equal(t, []string{"10 allow %1", "11 started %1", "12 allow %3", "13 started %3"}, r.log.summary(t))
	r.stop()
}

func TestOutcomesOfPanesThatWereNeverGrantedShowNothing(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	number := uint64(0)
	for _, id := range []relay.SurfaceID{5, relay.NoSurface, math.MaxInt32} {
		for _, what := range []wire.What{wire.Closed, wire.Failed, wire.Killed, wire.Exited, wire.Started} {
			number++
			h.tell(happened(number, what, id))
			h.describe(id)
			h.send(wire.Frame{Kind: wire.KindBell, Stream: uint32(id)})
		}
	}
	h.open(number+1, 1)
	r.shows(1)
	assert.Len(t, r.scene(func(s *viewer.Scene) bool { return s.Pane(1) != nil }).Panes, 2)
	assert.Contains(t, r.log.summary(t), "5 started %5 !")
	r.stop()
}

func TestFarTextStaysText(t *testing.T) {
	r := newRig(t)
	h := r.start()
	welcome := welcomeWith(0)
	welcome.Warnings = []string{"warned" + hostileText}
	h.welcome(welcome)
	h.next(wire.KindOpen)

	request := split(1, 1, hostileText)
	request.Argv = []string{hostileText}
	require.Nil(t, h.ask(request).Denial)
	h.tell(happened(2, wire.Started, 1),
		wire.Entry{Number: 3, What: hostileText, RequestID: hostileText, Method: hostileText, Argv: []string{hostileText}, Detail: hostileText},
		wire.Entry{Number: 4, What: wire.Decided, Denial: &relay.Error{Code: hostileText, Message: hostileText}, Line: []byte(hostileText)},
		decided(asked(5, 1, relay.Rename{Title: hostileText})))
	style := "fg=red,#(id)" + hostileText
	h.send(wire.Message(wire.KindUpdate, 0, wire.Update{
		Panes:   []wire.Pane{{ID: 1, Title: "title" + hostileText, Command: hostileText, BorderStyle: style, ActiveBorderStyle: style, WindowStyle: style}},
		Windows: []wire.Window{{Name: hostileText, Session: hostileText, BorderStatus: hostileText}},
	}), output(h.view, "before"+hostileText+"after"))
	r.shows(1)
	scene := r.scene(func(s *viewer.Scene) bool { return s.Windows[0].Name != "" })
	pane := scene.Pane(1)
	assert.Equal(t, []string{"fg=red", "fg=red", "fg=red"}, []string{pane.BorderStyle, pane.ActiveBorderStyle, pane.WindowStyle})
	assertHarmless(t, "the scene", fmt.Sprint(pane.Pane, scene.Windows))
	testrig.Until(t, "output and warning", func() bool {
		return strings.Contains(r.screen.String(), "after") && strings.Contains(r.screen.String(), "warned")
	})

	long := hostileText + strings.Repeat("x", 100000)
	h.send(wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: hostileText, Message: "refused" + long, Hint: long}))
	_, err := r.wait()
	require.ErrorContains(t, err, "far.invalid: refused")
	assert.Less(t, len(err.Error()+fault.Hint(err)), 2000)
	stored, _ := r.options.Folder.Load()
	require.Len(t, stored.Panes, 2)
	assertHarmless(t, "the error", err.Error()+fault.Hint(err))
	assertHarmless(t, "the state", fmt.Sprint(stored.Panes))
	assertHarmless(t, "stderr", r.stderr.String())
	assertHarmless(t, "the log", string(r.log.text(t)))
	// Programs print right-to-left text, so a pane may.
	assertHarmless(t, "the terminal", strings.Replace(r.screen.String(), "\u202eafter", "", 1))
}

func TestWhatThePolicyDeniesCannotBeHadByAFrame(t *testing.T) {
	for _, allowed := range []bool{true, false} {
		t.Run(fmt.Sprint("allowed ", allowed), func(t *testing.T) {
			r := newRig(t)
			r.options.Settings.Policy.Clipboard = authz.ClipboardWrite
			if !allowed {
				r.options.Settings.Policy.Clipboard = authz.ClipboardOff
				r.options.Settings.Policy.DenyMethods = []relay.Method{relay.MethodDetach}
			}
			h := r.attach()
			h.next(wire.KindOpen)
			h.send(raw(wire.KindClipboard, "one"), output(h.view, "\x1b]52;c;dHdv\adone"))
			testrig.Until(t, "output", func() bool { return strings.Contains(r.screen.String(), "done") })
			assert.Equal(t, allowed, strings.Contains(r.screen.String(), "52;c;b25l"))
			assert.Equal(t, allowed, strings.Contains(r.screen.String(), "52;c;dHdv"))

			h.send(wire.Frame{Kind: wire.KindDetach})
			if allowed {
				status, err := r.wait()
				require.NoError(t, err)
				assert.Zero(t, status)
				return
			}
			h.open(1, 1)
			r.stop()
		})
	}
}

func TestAStatusAddsNoPane(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	answers := make(chan wire.Status, 1)
	go func() {
		status, _ := control.Status("box")
		answers <- status
	}()
	lie := wire.Status{Name: hostileText, Panes: []wire.Pane{{ID: 0, Title: hostileText}, {ID: 4}}, Quarantined: []relay.SurfaceID{5}}
	h.send(wire.Message(wire.KindStatus, h.next(wire.KindStatus).Stream, lie))
	status := receive(t, "the status", answers)
	assert.Len(t, status.Panes, 1)
	assert.Empty(t, status.Quarantined)
	assertHarmless(t, "the status", fmt.Sprint(status))
}
