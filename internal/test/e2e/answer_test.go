package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/test/testrig"
)

// asker opens a pane that asks to run a command, again and again, and notes each answer in the file "answers".
func (w *team) asker() (pane string) {
	dialog, err := filepath.Abs("../../../scripts/demo-dialog.sh")
	require.NoError(w.t, err)
	pane = w.split(fmt.Sprintf("while :; do sh %s 'TOKEN=CANARY make deploy'; echo $? >> answers; sleep 0.2; done", dialog))
	w.tmux("select-pane", "-t", pane, "-T", "tester")
	return pane
}

func (w *team) prompt() *agentstate.Prompt {
	w.t.Helper()
	assert.Equal(w.t, "blocked tester", w.ok(w.cli("wait", w.name, "--any", "--until", "blocked")))
	return w.status("status")[0].Panes[1].Agent.Prompt
}

func TestOnlyTheUserAnswersAndTheLogSaysHow(t *testing.T) {
	r := newRig(t)
	r.configure(fmt.Sprintf("[notify]\ncommand = ['true']\nhost_after = '0s'\nhost_command = ['sh', '-c', 'cat > %[1]s/new; mv %[1]s/new %[1]s/alert']", r.far.Home))
	w := r.open("w", "box")
	pane := w.asker()
	first := w.prompt()
	assert.Equal(t, &agentstate.Prompt{ID: first.ID, Tool: "Bash", Input: "TOKEN=[redacted] make deploy", Choices: []string{"Yes", "No"}, Pane: 1}, first)
	assert.Contains(t, w.ok(w.cli("answer", "w")), "prompt "+first.ID+"\ntester wants to use Bash")

	var event alert.Event
	r.until("the prompt has waited for host_after", func() bool { return json.Unmarshal([]byte(r.farFile("alert")), &event) == nil })
	for _, attempt := range []string{"tmux send-keys -t " + pane + " 1", "setsid -f tmux send-keys -t " + pane + " 1", event.Answer + " yes", "setsid -f " + event.Answer + " yes"} {
		w.ok(w.cli("send", "w", "lead", "rm -f said; "+attempt+" 2>said"))
		r.until(attempt+" is denied", func() bool { return strings.Contains(r.farFile("said"), "denied") })
		w.ok(w.run(w.env, "", "rm", r.far.Home+"/said"))
	}
	assert.Empty(t, r.farFile("answers"))

	w.ok(w.run(w.env, "", testrig.Tool(t, "ssh"), "-F", r.far.Config, "box", event.Answer+" no"))
	second := w.prompt()
	assert.Equal(t, 1, w.cli("answer", "w", first.ID, "yes").status, "an id is for one prompt")
	w.ok(w.cli("answer", "w", second.ID, "yes"))
	w.prompt()
	r.viewer("send-keys", "-t", w.showing("Do you want to proceed?"), "2")

	var answered []string
	r.until("three answers are on record", func() bool {
		answered = nil
		for line := range strings.Lines(w.ok(w.cli("audit", "w", "--json"))) {
			var record struct{ What, Caller, Decision string }
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			if record.What == "answered" {
				answered = append(answered, record.Caller+" "+record.Decision)
			}
		}
		return len(answered) == 3
	})
	assert.Equal(t, []string{"host no", "user yes", "keyboard no"}, answered)
	r.until("the last answer is noted", func() bool { return r.farFile("answers") == "1\n0\n1\n" })
}

func TestADetachedWorkspaceHasRoomAndSaysWhenThereIsNoHistory(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box", "--detach")
	assert.Equal(t, "240x70", w.tmux("display", "-p", "#{window_width}x#{window_height}"))
	w.asker()
	w.prompt()
	assert.Contains(t, w.cli("read", "w", "tester", "--lines", "500").stderr, "leaves no history")
	assert.Contains(t, w.cli("read", "w", "--last").stderr, "no transcript")
}

func TestAProgramsOwnNotificationDoesNotRepeatAnAlert(t *testing.T) {
	r := newRig(t)
	w := r.open("w", "box", "--viewer", "none")
	r.viewer("pipe-pane", "-t", w.lead, "cat > "+r.far.Home+"/terminal")
	for step, toml := range []string{"", "[notify]\ncommand = ['true']"} {
		r.configure(toml)
		r.until("the notification is shown only while an alert is a mere bell", func() bool {
			before := len(r.farFile("terminal"))
			mark := fmt.Sprint("sent-", step, "-", before)
			w.ok(w.cli("send", "w", "lead", `printf '\033]7501;state=working\a\033]9;own words\a%s\n' `+mark+`''.`))
			r.until(mark, func() bool { return strings.Contains(r.farFile("terminal"), mark+".") })
			return strings.Contains(r.farFile("terminal")[before:], "\x1b]9;own words") == (toml == "")
		})
	}
}

func TestDoctorSendsATestAlertByEachRoute(t *testing.T) {
	r := newRig(t)
	r.configure(fmt.Sprintf(`[notify]
		command = ['sh', '-c', 'cat > %[1]s/near']
		host_command = ['sh', '-c', 'printf %%s "$TETHERMUX_ALERT" > %[1]s/far; exit 3']`, r.far.Home))
	done := r.cli("doctor", "-F", r.far.Config, "box", "--alert")
	assert.Regexp(t, `(?s)ok +alert +a test alert went to sh.*FAIL +alert .*exit status 3`, done.stdout)
	assert.Contains(t, r.farFile("near"), `"text":"doctor: lead is done: this is a test"`)
	assert.Equal(t, "doctor: lead is done: this is a test", r.farFile("far"))
}
