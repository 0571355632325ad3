package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/view"
)

const questionKeys = "Yes: Ctrl-] y"

func (r *rig) answer(key string) {
	r.t.Helper()
	pane := r.showing(questionKeys)
	if key == "y" {
		time.Sleep(view.ReadingTime)
	}
	r.viewer("send-keys", "-t", pane, "C-]", key)
	r.until("the question is gone", func() bool { return !strings.Contains(r.screen(pane), questionKeys) })
}

func (w *team) verdicts(method string) (verdicts []string) {
	for _, record := range w.records(decisions(method)) {
		verdicts = append(verdicts, record.Decision+" by "+record.DecidedBy)
	}
	return verdicts
}

func TestBrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(fmt.Sprintf("[policy]\nopen_hosts = ['*.ok.example']\n[desk]\nopener = ['sh', '-c', 'echo \"$1\" >>%s/opened', 'sh']", r.far.Home))
	w := r.open("w", "wan")
	browse := func(url string) result { return w.run(w.farEnv, "", "sh", "-c", `"$BROWSER" "$0"`, url) }

	w.split(`echo mate; read go; "$BROWSER" https://a.example/; echo "status $?"; exec cat`)
	mate := r.showing("mate")
	w.tmux("send-keys", "-t", "%1", "Enter")
	assert.Equal(t, mate, r.showing(questionKeys), "it is on the pane that asked")
	w.tmux("send-keys", "-t", "%1", "C-]", "y")
	r.answer("q")
	r.showing("status 1")

	asked := make(chan result)
	go func() { asked <- browse("https://b.example/$(x)") }()
	r.answer("y")
	r.ok(<-asked)
	r.ok(browse("https://a.ok.example"))
	assert.Contains(t, browse("file:///etc/passwd").stderr, "only http and https")

	w.detach()
	assert.Contains(t, browse("https://a.ok.example/away").stderr, "nobody is attached")
	w.attach()
	r.until("the journal is on record", func() bool { return len(w.verdicts("desk.open_url")) == 5 })
	assert.Equal(t, []string{"deny by proxy", "allow by proxy", "allow by proxy", "deny by proxy", "deny by host"}, w.verdicts("desk.open_url"))
	assert.Equal(t, "https://b.example/%24(x)\nhttps://a.ok.example\n", r.farFile("opened"))
}

func TestAQuestionComesToTheWindowInView(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(fmt.Sprintf("[notify]\ncommand = ['sh', '-c', 'cat >%s/alert']", r.far.Home))
	w := r.open("w", "box")
	id := w.tmux("new-window", "-d", "-P", "-F", "#{pane_id}", `echo hidden; read go; "$BROWSER" https://a.example/; exec cat`)
	r.showing("hidden")
	w.tmux("send-keys", "-t", id, "Enter")
	assert.Equal(t, w.lead, r.showing(questionKeys))
	r.until("it alerts", func() bool { return strings.Contains(r.farFile("alert"), "open a.example") })
}

// dropRig's lead notes what it is sent.
type dropRig struct {
	*team
	seen int
}

func newDropRig(t *testing.T, policy string) *dropRig {
	t.Parallel()
	r := newRig(t)
	r.configure(fmt.Sprintf("[policy]\n%s\n[desk]\nclipboard_image = ['cat', '%s/a b.gif']", policy, r.home))
	require.NoError(t, os.WriteFile(r.home+"/a b.gif", []byte("GIF89a"), 0o600))
	w := r.open("w", "wan")
	w.tmux("send-keys", "-t", "%0", `stty raw -echo; printf '\033[?2004hREADY%s' 1; exec cat >typed`, "Enter")
	r.showing("READY1")
	return &dropRig{team: w}
}

func (d *dropRig) drop(text string) {
	d.viewer("set-buffer", text, ";", "paste-buffer", "-p", "-t", d.lead)
}

// pasted returns the next paste that the lead gets.
func (d *dropRig) pasted() string {
	d.t.Helper()
	d.seen++
	d.until("a paste arrives", func() bool { return strings.Count(d.farFile("typed"), "\x1b[201~") >= d.seen })
	text, _, _ := strings.Cut(strings.Split(d.farFile("typed"), "\x1b[200~")[d.seen], "\x1b[201~")
	return text
}

func (d *dropRig) uploads() []string {
	found, _ := filepath.Glob(d.far.Home + "/.local/state/tethermux/*/uploads/*/*/*")
	return found
}

func TestDroppedFiles(t *testing.T) {
	d := newDropRig(t, "")
	content := strings.Repeat(rand.Text(), 200_000)
	require.NoError(t, os.WriteFile(d.home+"/notes", []byte(content), 0o600))
	both := fmt.Sprintf(`%s/notes %[1]s/a\ b.gif `, d.home)
	d.drop(both)
	d.answer("q")
	assert.Equal(t, both, d.pasted())
	assert.Empty(t, d.uploads())

	d.drop(both)
	d.answer("y")
	paths := strings.Fields(d.pasted())
	require.ElementsMatch(t, d.uploads(), paths)
	got, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	assert.True(t, content == string(got))

	d.viewer("send-keys", "-t", d.lead, "C-v")
	d.showing("Ctrl-] v sends")
	d.viewer("send-keys", "-t", d.lead, "C-]", "v", "Enter")
	assert.Equal(t, "clipboard.gif", filepath.Base(d.pasted()))
	d.until("Enter follows the path", func() bool { return strings.HasSuffix(d.farFile("typed"), "clipboard.gif\x1b[201~\r") })
	d.drop(d.home)
	assert.Equal(t, d.home, d.pasted())
	d.showing("is a folder")
	require.NoError(t, os.Truncate(d.home+"/notes", 256<<20+1))
	d.drop(d.home + "/notes")
	assert.Equal(t, d.home+"/notes", d.pasted())
	d.showing("at most 256 MiB")
	assert.Len(t, d.records(func(r audit.Record) bool {
		return r.Method == "desk.upload" && r.Decision == audit.Allow && r.Caller == audit.User
	}), 3)

	d.tmux("kill-server")
	d.until("the uploads go with the workspace", func() bool { return len(d.uploads()) == 0 })
}

func TestAnImageThatTheHostCopiedGetsTheQuestion(t *testing.T) {
	d := newDropRig(t, "uploads = 'images'\nclipboard = 'write'")
	d.drop("'" + d.home + "/a b.gif'")
	assert.Equal(t, "a_b.gif", filepath.Base(d.pasted()))
	d.tmux("set-buffer", "-w", d.home+"/a b.gif")
	d.until("the clipboard is set", func() bool { return d.viewer("show-buffer") == d.home+"/a b.gif" })
	d.drop(d.home + "/a b.gif")
	d.answer("q")
	assert.Equal(t, d.home+"/a b.gif", d.pasted())
}

func TestDeniedUploads(t *testing.T) {
	d := newDropRig(t, "uploads = 'images'\ndeny_methods = ['desk.upload']")
	d.drop(d.home + "/a b.gif")
	assert.Equal(t, d.home+"/a b.gif", d.pasted())
	d.viewer("send-keys", "-t", d.lead, "C-]", "v")
	d.showing("deny_methods")
	d.until("both are on record", func() bool { return len(d.verdicts("desk.upload")) == 2 })
	assert.Equal(t, []string{"deny by proxy", "deny by proxy"}, d.verdicts("desk.upload"))
	assert.Empty(t, d.uploads())
}

func TestAnUploadThatStopsLeavesNoFile(t *testing.T) {
	for want, stop := range map[string]func(*dropRig){
		"you cancelled it": func(d *dropRig) { d.viewer("send-keys", "-t", d.lead, "C-]", "q") },
		"the connection":   func(d *dropRig) { d.far.WAN.Cut() },
	} {
		t.Run(want, func(t *testing.T) {
			d := newDropRig(t, "")
			require.NoError(t, os.Truncate(d.home+"/a b.gif", 200<<20))
			d.far.WAN.Limit(1 << 20)
			require.NoError(t, os.WriteFile(d.home+"/small", nil, 0o600))
			d.drop(d.home + "/small\n" + d.home + "/a b.gif")
			d.answer("y")
			d.showing("q cancels")
			d.viewer("send-keys", "-t", d.lead, "k", "Enter")
			stop(d)
			d.showing(want)
			d.until("the whole file and the partial one are gone", func() bool { return len(d.uploads()) == 0 })
			assert.NotContains(t, d.farFile("typed"), "\r", "the line lacks its path")
		})
	}
}

func TestADropOnAProgramThatTakesNoBracketedPastes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure("[policy]\nuploads = 'images'")
	image := r.home + "/a.gif"
	require.NoError(t, os.WriteFile(image, []byte("GIF89a"), 0o600))
	d := &dropRig{team: r.open("w", "wan")}
	d.tmux("send-keys", "-t", "%0", `stty raw -echo; printf READY%s 1; exec cat >typed`, "Enter")
	r.showing("READY1")
	d.drop(image)
	r.answer("q")
	d.drop(image)
	r.answer("y")
	r.until("both paths arrive", func() bool { return strings.Count(r.farFile("typed"), "a.gif") == 2 })
	assert.Equal(t, image+d.uploads()[0], r.farFile("typed"))
}

func TestAHostCannotPutAYesOnTheClipboard(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure("[policy]\nclipboard = 'write'")
	w := r.open("w", "wan")
	w.tmux("set-buffer", "-w", "\x1dy")
	w.tmux("send-keys", "-t", "%0", `printf '\033]52;c;HXk=\007\033]52;c;b2s=\007'`, "Enter")
	r.until("all three are on record", func() bool { return len(w.verdicts("desk.clipboard")) == 3 })
	assert.Equal(t, []string{"deny by proxy", "deny by proxy", "allow by proxy"}, w.verdicts("desk.clipboard"))
}

func TestUploadsOfALostWorkspaceAreRemoved(t *testing.T) {
	d := newDropRig(t, "")
	d.viewer("send-keys", "-t", d.lead, "C-]", "v")
	assert.FileExists(t, d.pasted())
	killWithKeeper(t, d.daemon, syscall.SIGKILL)
	d.exits(d.lead, 1)
	assert.Empty(t, d.uploads())
}
