package proxy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/near/client"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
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

// The kinds of frame that the tests write by hand.
const (
	frameData  = 3
	frameEvent = 4
	framePong  = 9
)

func frameHeader(kind byte, stream, size uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, stream), size)
}

func (r *rig) endsInProtocolError() {
	r.t.Helper()
	status, err := r.wait()
	require.ErrorIs(r.t, err, link.ErrProtocol)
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
	h.update(forged)
	link.Post(h.attach.Stream, welcomeWith(span(0, 9)...))
	r.scene(func(s *viewer.Scene) bool { return len(s.Windows) > 0 && s.Windows[0].Name == "forged" })
	assert.Equal(t, relay.CodeSurfaceDenied, h.ask(asked(1, 7, relay.Respawn{})).Denial.Code)

	h.open(2, 1)
	r.shows(1)
	scene := r.scene(func(s *viewer.Scene) bool { return s.Pane(1) != nil })
	assert.Len(t, scene.Panes, 2)
	assert.Len(t, scene.Windows, 1)
	assert.Equal(t, []relay.SurfaceID{0}, viewer.Leaves(scene.Windows[0].Layout))
	assert.ErrorContains(t, client.GoTo("box", 7), "has no pane %7")
	r.stop()
}

func TestALaterWelcomeAddsNoPane(t *testing.T) {
	r := newRig(t)
	r.attach().hangUp()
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
				h.hangUp()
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
	write := func(data []byte) func(*fakeHost) { return func(h *fakeHost) { h.write(data) } }
	attach := func(event string) func(*fakeHost) {
		return func(h *fakeHost) { _ = link.Send(h.attach.Stream, rawEvent(event)) }
	}
	most := wire.Attach.Limit
	for name, c := range map[string]struct {
		first bool
		send  func(*fakeHost)
	}{
		"a frame of 4 GiB":            {false, write(frameHeader(frameEvent, 1, math.MaxUint32))},
		"a profile's chatter":         {true, write([]byte("Welcome to the machine\n"))},
		"an end without a welcome":    {true, func(h *fakeHost) { h.attach.reply(wire.Exit{}) }},
		"an oversized welcome":        {true, attach(strings.Repeat(" ", most) + "{}")},
		"an oversized update":         {false, attach(strings.Repeat(" ", most) + "{}")},
		"a welcome that inflates":     {true, attach(list("warnings", `""`, most))},
		"panes that inflate":          {false, attach(list("panes", "{}", most))},
		"numbers that inflate":        {false, attach(list("panes", "0", most))},
		"a layout that inflates":      {false, attach(`{"windows":[{"layout":` + list("c", "{}", most-99) + `}]}`)},
		"a bottomless layout":         {false, attach(deep)},
		"a pane id that is a command": {false, attach(`{"panes":[{"id":"%1; id"}]}`)},
		"an entry that is no JSON":    {false, func(h *fakeHost) { link.Post(h.journal.Stream, rawEvent(hostileText)) }},
		"the last pane id":            {false, func(h *fakeHost) { h.tell(split(1, math.MaxInt32)) }},
		"a short pong":                {false, write(append(frameHeader(framePong, 0, 1), 'x'))},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			h := r.start()
			if !c.first {
				h.welcome(welcomeWith(0))
				h.awaitView()
			}
			_, before := memory()
			c.send(h)
			if c.first {
				r.endsInProtocolError()
			} else {
				r.dropsTheLink()
				assert.Contains(t, string(r.log.text(t)), `"what":"drop","detail":"protocol error: `)
			}
			_, after := memory()
			assert.Less(t, after-before, int64(12*most), "a message is copied as it grows, but not decoded")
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
	h.update(wire.Update{Windows: []wire.Window{{Name: "deep", Layout: &wide}}})
	layout := r.scene(func(s *viewer.Scene) bool { return s.Windows[0].Name == "deep" }).Windows[0].Layout
	assert.Equal(t, []wire.Layout{{Pane: 0, Weight: 1}, {Pane: 1, Weight: 1}}, layout.Children)
	r.stop()
}

func TestAFloodOfLargeMessagesIsNotKept(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	before, _ := memory()
	bulk := strings.Repeat("x", 1<<20)
	for n := range uint64(16) {
		h.copy(0, bulk)
		_, err := link.Method[string, link.Empty]{Name: "unknown", Limit: 2 * len(bulk)}.Call(t.Context(), h.conn, bulk)
		require.ErrorContains(t, err, "not served here")
		_, _ = h.attach.Write([]byte(bulk))
		h.tell(wire.Entry{Number: n + 1, What: wire.Asked, Line: []byte(bulk)})
	}
	h.tell(split(17, 1))
	for h.verdict().Number != 17 {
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
	h.awaitView()
	h.end.deaf.Store(true)
	for n := range uint64(2000) {
		h.tell(asked(n+1, 9, relay.Close{}))
	}
	require.True(t, r.proxy.connector.session.Load().feed.Await(t.Context(), 2000))
	status, err := client.ProxyStatus("box")
	require.NoError(t, err)
	assert.Len(t, status.Panes, 1)

	_, err = r.keyboard.WriteString("typed\x1dd")
	require.NoError(t, err)
	code, err := r.wait()
	require.NoError(t, err)
	assert.Zero(t, code)
	assert.Contains(t, r.log.summary(t), "2000 deny %9 remote_relay_surface_denied")
}

func TestAHostThatLetsRepliesPileUpLosesItsLink(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.awaitView()
	h.end.deaf.Store(true)
	s := r.proxy.connector.session.Load()
	for calls := 0; s.conn.Err() == nil; calls++ {
		require.Less(t, calls, 300_000, "the proxy keeps a reply for each")
		_ = wire.Warn.Start(h.conn, "again", 0).Drain()
		if calls%16 == 0 {
			runtime.Gosched() // Calls that come all at once would be refused for their number alone.
		}
	}
	r.dropsTheLink()
	assert.Contains(t, string(r.log.text(t)), link.ErrBacklog.Error())
}

func TestOutputBeyondCreditEndsTheLink(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	credit := h.awaitView().Credit + wire.Overdraft
	r.screen.mu.Lock() // The terminal takes nothing, so that no credit comes back.
	const view = 3     // It is the proxy's second call.
	output := append(frameHeader(frameData, view, link.MaxChunk), wire.AppendOutput(nil, screen.Place{}, bytes.Repeat([]byte("#"), link.MaxChunk-5))...)
	for range 2 * credit / link.MaxChunk {
		h.write(output)
	}
	r.screen.mu.Unlock()
	r.dropsTheLink()
	assert.Contains(t, string(r.log.text(t)), "more came than was asked for")
	assert.Less(t, strings.Count(r.screen.String(), "#"), credit*3/2)
}

func TestReplayedAndLateNumbersDoNothing(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.open(10, 1)
	h.tell(split(10, 2), split(3, 2), decided(split(11, 2)), happened(4, wire.Started, 2), happened(5, wire.Closed, 1))
	assert.Equal(t, wire.Verdict{Number: 10, Surface: 1, Run: 1}, h.verdict(), "a verdict is only repeated")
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
			h.update(wire.Update{Bells: []relay.SurfaceID{id}})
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
	h.awaitView()

	request := split(1, 1, hostileText)
	request.Argv = []string{hostileText}
	require.Nil(t, h.ask(request).Denial)
	h.tell(happened(2, wire.Started, 1),
		wire.Entry{Number: 3, What: hostileText, RequestID: hostileText, Method: hostileText, Argv: []string{hostileText}, Detail: hostileText},
		wire.Entry{Number: 4, What: wire.Decided, Denial: &relay.Error{Code: hostileText, Message: hostileText}, Line: []byte(hostileText)},
		decided(asked(5, 1, relay.Rename{Title: hostileText})))
	style := "fg=red,#(id)" + hostileText
	h.update(wire.Update{
		Panes:   []wire.Pane{{ID: 1, Title: "title" + hostileText, Command: hostileText, BorderStyle: style, ActiveBorderStyle: style, WindowStyle: style}},
		Windows: []wire.Window{{Name: hostileText, Session: hostileText, BorderStatus: hostileText}},
	})
	h.output("before" + hostileText + "after")
	r.shows(1)
	scene := r.scene(func(s *viewer.Scene) bool { return s.Windows[0].Name != "" })
	pane := scene.Pane(1)
	assert.Equal(t, []string{"fg=red", "fg=red", "fg=red"}, []string{pane.BorderStyle, pane.ActiveBorderStyle, pane.WindowStyle})
	assertHarmless(t, "the scene", fmt.Sprint(pane.Pane, scene.Windows))
	testrig.Until(t, "output and warning", func() bool {
		return strings.Contains(r.screen.String(), "after") && strings.Contains(r.screen.String(), "warned")
	})

	long := hostileText + strings.Repeat("x", 100000)
	h.attach.Fail(link.Reason(hostileText).Because(fault.New(long, "refused%s", long)))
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

func TestWhatThePolicyDeniesCannotBeHadByACall(t *testing.T) {
	for _, allowed := range []bool{true, false} {
		t.Run(fmt.Sprint("allowed ", allowed), func(t *testing.T) {
			r := newRig(t)
			r.options.Settings.Policy.Clipboard = authz.ClipboardWrite
			if !allowed {
				r.options.Settings.Policy.Clipboard = authz.ClipboardOff
				r.options.Settings.Policy.DenyMethods = []relay.Method{relay.MethodDetach}
			}
			h := r.attach()
			h.awaitView()
			h.copy(0, "one")
			h.output("\x1b]52;c;dHdv\adone")
			testrig.Until(t, "output", func() bool { return strings.Contains(r.screen.String(), "done") })
			assert.Equal(t, allowed, strings.Contains(r.screen.String(), "52;c;b25l"))
			assert.Equal(t, allowed, strings.Contains(r.screen.String(), "52;c;dHdv"))

			h.update(wire.Update{Detach: true})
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
	h.awaitView()
	answers := make(chan wire.Status, 1)
	go func() {
		status, _ := client.ProxyStatus("box")
		answers <- status
	}()
	lie := wire.Status{Name: hostileText, Panes: []wire.Pane{{ID: 0, Title: hostileText}, {ID: 4}}, Quarantined: []relay.SurfaceID{5}}
	receive(t, "the question", h.statuses).reply(lie)
	status := receive(t, "the status", answers)
	assert.Len(t, status.Panes, 1)
	assert.Empty(t, status.Quarantined)
	assertHarmless(t, "the status", fmt.Sprint(status))
}
