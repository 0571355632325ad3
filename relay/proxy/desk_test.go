package proxy

import (
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/client"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// deskRig is attached to a host that has painted the lead. Opened returns the URLs that the opener got.
func deskRig(t *testing.T, change func(*rig)) (r *rig, h *fakeHost, opened func() string) {
	r = newRig(t)
	file := t.TempDir() + "/opened"
	r.options.Settings.Desk.Opener = []string{"sh", "-c", `echo "$1" >>"$0"`, file}
	change(r)
	h = r.attach()
	h.awaitView()
	h.output("")
	return r, h, func() string {
		text, _ := os.ReadFile(file)
		return string(text)
	}
}

func (h *fakeHost) request(params relay.Params) {
	h.asking = wire.OpenURL.Open(h.t.Context(), h.conn, asked(0, relay.NoSurface, params))
}

func (h *fakeHost) deskReply() *relay.Error {
	h.t.Helper()
	reply, err := h.asking.Wait()
	require.NoError(h.t, err)
	return reply.Error
}

func (h *fakeHost) denial() string {
	h.t.Helper()
	denial := h.deskReply()
	require.NotNil(h.t, denial)
	return denial.Message
}

// answerQuestion presses a key at the nth question.
func (r *rig) answerQuestion(n int, key string) {
	r.t.Helper()
	testrig.Until(r.t, "the question", func() bool { return strings.Count(r.screen.String(), "Yes: Ctrl-] y") == n }, r.screen.String)
	if key == "y" {
		time.Sleep(view.ReadingTime)
	}
	_, err := r.keyboard.WriteString("\x1d" + key)
	require.NoError(r.t, err)
}

func TestNoEntryOpensAURL(t *testing.T) {
	r, h, opened := deskRig(t, func(r *rig) { r.options.Settings.Policy.OpenHosts = []string{"ok.example"} })
	url := relay.OpenURL{URL: "https://ok.example/"}
	h.tell(decided(asked(1, relay.NoSurface, url)))
	assert.Equal(t, relay.CodeMethodDenied, h.ask(asked(2, relay.NoSurface, url)).Denial.Code)
	h.request(relay.Create{})
	assert.Contains(t, h.denial(), "only desk.open_url")
	r.stop()
	r.shows()
	assert.Empty(t, opened())
	assert.Contains(t, r.log.summary(t), "1 allow remote_relay_method_denied by host !")
}

func TestAHostThatKeepsAskingIsQuietened(t *testing.T) {
	r, h, opened := deskRig(t, func(*rig) {})
	url := relay.OpenURL{URL: "https://a.example/"}
	h.request(url)
	h.open(1, 1) // a question holds up no other call
	r.answerQuestion(1, "q")
	assert.Equal(t, "the user said no", h.denial())
	for n := 2; n <= 3; n++ {
		h.request(url)
		r.answerQuestion(n, "q")
		assert.Equal(t, "the user said no", h.denial())
	}
	h.request(url)
	assert.Contains(t, h.denial(), "not asked again")
	r.stop()
	assert.Empty(t, opened())
}

func TestAYesOpensNothingThatCannotBeRecorded(t *testing.T) {
	r, h, opened := deskRig(t, func(r *rig) { r.log.block(t) })
	h.request(relay.OpenURL{URL: "https://a.example/"})
	r.answerQuestion(1, "y")
	assert.Contains(t, h.denial(), "audit log")
	r.stop()
	assert.Empty(t, opened())
}

func TestALoopbackURLOpensOnlyWithItsPortForwarded(t *testing.T) {
	own, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := strconv.Itoa(own.Addr().(*net.TCPAddr).Port)
	url := relay.OpenURL{URL: "https://login.example/?redirect_uri=http://localhost:" + port}
	r, h, opened := deskRig(t, func(*rig) {})
	h.request(url)
	r.awaitScreen("your port " + port)
	r.answerQuestion(1, "y")
	assert.Contains(t, h.denial(), "cannot be forwarded")
	assert.Empty(t, opened())

	require.NoError(t, own.Close())
	h.request(url)
	r.answerQuestion(2, "y")
	assert.Nil(t, h.deskReply())
	assert.Equal(t, url.URL+"\n", opened())
	browser, err := net.Dial("tcp", own.Addr().String())
	require.NoError(t, err)
	defer browser.Close()
	assert.Equal(t, port, strconv.Itoa(int(receive(t, "the dial", h.dials).request.Port)))
	r.stop()
}

func TestADeniedForwardDeniesItsURL(t *testing.T) {
	r, h, _ := deskRig(t, func(r *rig) { r.options.Settings.Policy.DenyMethods = []relay.Method{relay.MethodForward} })
	h.request(relay.OpenURL{URL: "http://localhost:5173/"})
	assert.Contains(t, h.denial(), "desk.forward")
	r.stop()
}

func TestAHostsAnswerToAnUploadIsOnlyAPath(t *testing.T) {
	r, h, _ := deskRig(t, func(r *rig) { r.options.Settings.Desk.ClipboardImage = []string{"printf", "GIF89a"} })
	_, err := r.keyboard.WriteString("\x1dv")
	require.NoError(t, err)
	link.Post(receive(t, "the upload", h.uploads).Stream, "/a"+hostileText)
	r.awaitScreen("is not a path")
	r.stop()
	assertHarmless(t, "the screen", r.screen.String())
}

func TestOpenHostsTakesOnlyAnEphemeralPortUnasked(t *testing.T) {
	r, h, _ := deskRig(t, func(r *rig) { r.options.Settings.Policy.OpenHosts = []string{"ok.example"} })
	h.request(relay.OpenURL{URL: "https://ok.example/?redirect_uri=http://localhost:5432/"})
	r.answerQuestion(1, "q")
	assert.Equal(t, "the user said no", h.denial())
	h.awaitView()
	h.output("")

	port := strconv.Itoa(testrig.FreePort(t))
	h.request(relay.OpenURL{URL: "https://ok.example/?redirect_uri=http://localhost:" + port})
	assert.Nil(t, h.deskReply())
	r.awaitScreen("your port " + port + " leads to")
	r.stop()
	assert.NotContains(t, string(r.log.text(t)), `"caller":"user"`)
}

func TestOnlyAPaneThatWasJustTypedInSetsTheClipboard(t *testing.T) {
	r, h, _ := deskRig(t, func(*rig) {})
	h.output("\x1b]52;c;b25l\a")
	r.awaitScreen("kept from your clipboard")
	_, err := r.keyboard.WriteString("c")
	require.NoError(t, err)
	_, err = h.view.Read(make([]byte, 1))
	require.NoError(t, err)
	h.copy(1, "six")
	h.output("\x1b]52;c;dHdv\a")
	r.awaitScreen("52;c;dHdv")
	r.stop()
	assert.NotRegexp(t, "b25l|c2l4", r.screen.String())
}

func TestAPageUsesTheForwardThatLeadsToItsServer(t *testing.T) {
	near := wire.Address{Host: wire.Loopback, Port: uint16(testrig.FreePort(t))}
	r, h, opened := deskRig(t, func(r *rig) {
		r.options.Forwards = []wire.Forward{{Near: near, Far: wire.Address{Host: wire.Loopback, Port: 5173}}}
	})
	testrig.Until(t, "the forward", func() bool {
		ports, _ := client.AskProxy("box", wire.ChangeForward, wire.ForwardOrder{Forward: r.options.Forwards[0]})
		return len(ports.Forwards) == 1
	})
	h.request(relay.OpenURL{URL: "http://localhost:5173/a"})
	r.answerQuestion(1, "y")
	assert.Nil(t, h.deskReply())
	assert.Equal(t, "http://"+near.String()+"/a\n", opened())
	r.stop()
	assert.NotContains(t, r.screen.String(), "your port")
}

func TestAQuestionEndsWithItsCaller(t *testing.T) {
	r, h, opened := deskRig(t, func(*rig) {})
	h.request(relay.OpenURL{URL: "https://a.example/"})
	r.awaitScreen("Yes: Ctrl-] y")
	require.NoError(t, h.asking.Close())
	h.awaitView() // The pane is painted again where the question was.
	_, err := r.keyboard.WriteString("\x1dy")
	require.NoError(t, err)
	typed := make([]byte, 2)
	_, err = io.ReadFull(h.view, typed)
	require.NoError(t, err)
	assert.Equal(t, "\x1dy", string(typed))
	r.stop()
	assert.Empty(t, opened())
}
