package audit

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/relay"
)

// teamLog is a night in which a lead starts a teammate, who is refused one command and allowed another.
func teamLog(t *testing.T) string {
	allowed := func(caller, pane string, params relay.Params) Record {
		return Record{Event: Decision, Decision: Allow, Caller: caller, SurfaceID: pane, Method: params.Method(), Params: params}
	}
	call := func(what, id, input string) Record {
		return Record{Event: Tool, What: what, RequestID: id, SurfaceID: "%1", Agent: "ann", Tool: "Bash", Input: input}
	}
	refused, ran := call(Refused, "a", ""), call(Ran, "b", "")
	refused.RefusedBy = "rule"
	ran.ApprovedBy = "person"
	records := []Record{
		{Event: Lifecycle, What: Connect, Detail: Created, Origin: Origin{Host: "box"}},
		{Event: Lifecycle, What: Attach, SurfaceID: "%0"},
		allowed(User, "%0", relay.SendText{Text: "[length=9]"}),
		allowed("%0", "%1", relay.Split{Launch: relay.Launch{Command: []string{"cat"}}}),
		{Event: Outcome, What: Started, SurfaceID: "%1"},
		allowed("%0", "%1", relay.Resize{}),
		allowed("%0", "%1", relay.Respawn{Launch: relay.Launch{Command: []string{"claude --agent-name ann --team-name t"}}}),
		allowed("%0", "%2", relay.Split{Launch: relay.Launch{Command: []string{"make watch"}}}),
		allowed("%0", "%2", relay.Rename{Title: "builder"}),
		call(Called, "a", "git push --force"), refused,
		call(Called, "b", "TOKEN=x make deploy"),
		{Event: Outcome, What: Prompt, SurfaceID: "%1", Detail: "Bash: make deploy"},
		{Event: Outcome, What: Answered, SurfaceID: "%1", Decision: "yes", Caller: "keyboard"},
		ran,
		{Event: Outcome, What: TurnEnded, SurfaceID: "%1", Agent: "ann"},
		{Event: Decision, Decision: Deny, Caller: "%2", SurfaceID: "%1", Method: relay.MethodFocus, Detail: "out of scope"},
		{Event: Outcome, What: Exited, SurfaceID: "%2", Status: new(2)},
		{Event: Decision, Decision: Allow, Caller: User, Method: MethodKill, SurfaceID: "%2"},
		{Event: Outcome, What: Killed, SurfaceID: "%2"},
		call(Called, "c", "sleep 999"),
		{Event: Lifecycle, What: Drop},
		{Event: Lifecycle, What: Gone, Flag: "no end"},
	}
	for i := range records {
		records[i].Time = noon(0).Add(time.Duration(i) * 4 * time.Second)
	}
	dir := t.TempDir()
	writtenAt(t, dir, records...)
	return dir
}

func brief(t *testing.T, q Query, dir string) string {
	q.Brief = true
	return regexp.MustCompile(`(?m)^2020 Mar 10 \S+ `).ReplaceAllString(show(t, q, dir), "")
}

func TestAPersonReadsWhoDidWhat(t *testing.T) {
	assert.Equal(t, `you          started     the workspace on box
you          typed       to lead: [length=9]
lead         started     ann
lead         started     builder: make watch
ann          refused     [by a rule] Bash git push --force
ann          asks        Bash: make deploy
keyboard     answered    yes to ann
ann          ran         [12s] [allowed by a person] Bash TOKEN=[redacted] make deploy
ann          turn ended
builder      denied      focus ann: out of scope
builder      exited      status 2
you          killed      builder
ann          called      Bash sleep 999
host         gone        [flagged: no end]
`, brief(t, Query{}, teamLog(t)))
}

func TestAnOutcomeIsFoundByItsCall(t *testing.T) {
	dir := teamLog(t)
	assert.Equal(t, "ann          refused     [by a rule] Bash git push --force\n", brief(t, Query{Grep: regexp.MustCompile("git push")}, dir))
	assert.Contains(t, brief(t, Query{Denied: true}, dir), "git push --force")
	assert.Contains(t, brief(t, Query{Since: noon(0).Add(55 * time.Second)}, dir), "[allowed by a person] Bash TOKEN=[redacted] make deploy")
	assert.Equal(t, 2, strings.Count(show(t, Query{JSON: true, Grep: regexp.MustCompile("git push")}, dir), "\n"))
}

func TestAPaneIsFoundByItsName(t *testing.T) {
	dir := teamLog(t)
	for name, id := range map[string]string{"ann": "%1", "builder": "%2", "lead": "%0"} {
		assert.Equal(t, show(t, Query{Pane: id}, dir), show(t, Query{Pane: name}, dir), name)
	}
	assert.Len(t, strings.Split(show(t, Query{}, dir), "\n"), len(lines(t, dir))+1, "a pipe gets every record")
}
