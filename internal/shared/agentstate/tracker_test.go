package agentstate

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func brief(s Report) string {
	return strings.Join(strings.Fields(fmt.Sprint(s.State.Known(), " ", s.Kind, " ", s.Message)), " ")
}

func TestReports(t *testing.T) {
	const working = "state=working"
	for name, c := range map[string]struct {
		reports []string
		want    string
	}{
		"none":                        {nil, "unknown"},
		"a prompt":                    {[]string{"state=blocked:app=claude-code:kind=permission:msg=" + encode("approve Bash: ls")}, "blocked permission approve Bash: ls"},
		"no padding":                  {[]string{"state=done:msg=YQ"}, "done a"},
		"a kind without a prompt":     {[]string{"state=done:kind=auth"}, "done"},
		"an unknown kind":             {[]string{"state=blocked:kind=other"}, "blocked"},
		"a report replaces all":       {[]string{"state=blocked:kind=auth:msg=YQ", working}, "working"},
		"the last repeat wins":        {[]string{"state=nonsense:msg=!:state=idle:msg=YQ"}, "idle a"},
		"odd pairs are skipped":       {[]string{"::later=1:junk:state=idle"}, "idle"},
		"invisible characters":        {[]string{"state=done:msg=" + encode("a\u202eb\u200bc")}, "done abc"},
		"a task is not the pane":      {[]string{"state=idle", "state=working:id=t1"}, "idle"},
		"a task that needs an answer": {[]string{working, "state=blocked:id=t1:title=" + encode("deploy")}, "blocked deploy"},
		"tasks alone":                 {[]string{"state=idle:id=a", "state=error:id=b"}, "error"},
		"clearing a task's children":  {[]string{working, "state=blocked:id=a/b", "state=clear:id=a"}, "working"},
		"clearing spares a neighbour": {[]string{"state=blocked:id=ab", "state=clear:id=a"}, "blocked"},
		"clearing all":                {[]string{working, "state=blocked:id=a", "state=clear"}, "unknown"},
		"the longest message":         {[]string{"state=done:msg=" + encode(strings.Repeat("x", 2048))}, "done " + strings.Repeat("x", 2048)},
	} {
		var tracker Tracker
		for _, report := range c.reports {
			tracker.Report(report)
		}
		assert.Equal(t, c.want, brief(tracker.Current()), name)
	}
}

func TestBadReportsAreDroppedWhole(t *testing.T) {
	for _, report := range []string{
		"", "state=", "state=unknown", "state=Blocked", "msg=YQ",
		"state=blocked:msg=***", "state=blocked:title=***",
		"state=blocked:msg=" + encode("a\x1b[2J"), "state=blocked:msg=" + encode("a\u009b"), "state=blocked:msg=" + encode("\xff"),
		"state=blocked:msg=" + encode(strings.Repeat("x", 2049)), "state=blocked:title=" + encode(strings.Repeat("x", 193)),
		"state=blocked:app=" + strings.Repeat("x", 33), "state=blocked:" + strings.Repeat("k", 17) + "=1",
		"state=blocked:id=", "state=blocked:id=a//b", "state=blocked:id=a b", "state=blocked:id=" + strings.Repeat("x", 33),
		"state=blocked:id=a/a/a/a/a/a/a/a/a", "state=blocked:x=" + strings.Repeat("x", 4096),
	} {
		var tracker Tracker
		tracker.Report("state=working")
		tracker.Report(report)
		assert.Equal(t, "working", brief(tracker.Current()), "%.60s", report)
	}
}

func TestManyTasksNeverEvictTheRoot(t *testing.T) {
	var tracker Tracker
	tracker.Report("state=done")
	for i := range 1000 {
		tracker.Report(fmt.Sprintf("state=working:id=t%d", i))
	}
	assert.Len(t, tracker.records, maxRecords)
	assert.Equal(t, "done", brief(tracker.Current()))
}

func TestEachChangeIsKept(t *testing.T) {
	var tracker Tracker
	for _, report := range []string{"state=done", "state=done", "state=working", "state=working:id=t1", "state=blocked:msg=YQ", "state=blocked:msg=Yg"} {
		tracker.Report(report)
	}
	var seen []string
	for _, r := range tracker.TakeChanges() {
		seen = append(seen, fmt.Sprint(brief(r), r.Tasks))
	}
	assert.Equal(t, []string{"done[]", "working[]", "working[t1]", "blocked a[t1]", "blocked b[t1]"}, seen)
	assert.Empty(t, tracker.TakeChanges())

	var again Tracker
	for _, pairs := range tracker.Records() {
		again.Report(pairs)
	}
	assert.Equal(t, tracker.Current(), again.Current())
}

func TestAPromptMarkEndsWorkButNoResult(t *testing.T) {
	for report, want := range map[string]string{"state=blocked": "unknown", "state=error": "error"} {
		var tracker Tracker
		tracker.Report(report)
		tracker.Prompt()
		assert.Equal(t, want, brief(tracker.Current()), report)
	}
}

func TestAHostsPromptIsMadeFitToShow(t *testing.T) {
	sent := &Prompt{ID: "kqmx3", Tool: "Ba\nsh", Input: "ls\nrm \x1b[2J", Choices: []string{"Yes\a"}}
	assert.Equal(t, &Prompt{ID: "kqmx3", Tool: "Ba sh", Input: "ls\nrm \ufffd[2J", Choices: []string{"Yes\ufffd"}}, Status{State: Blocked, Prompt: sent}.Clean().Prompt)
	assert.Nil(t, Status{State: Blocked, Prompt: &Prompt{ID: "a; reboot"}}.Clean().Prompt)
	assert.Nil(t, Status{State: Done, Prompt: sent}.Clean().Prompt)
}

func FuzzReport(f *testing.F) {
	f.Add("state=blocked:kind=permission:msg=YQ==\nstate=working:id=a/b:title=Yg\nstate=clear:id=a")
	f.Fuzz(func(t *testing.T, reports string) {
		var tracker Tracker
		for report := range strings.SplitSeq(reports, "\n") {
			tracker.Report(report)
			s := tracker.Current()
			require.True(t, s.State == "" || s.State.Known() != Unknown, s.State)
			require.True(t, s.Kind == "" || s.State == Blocked)
			require.True(t, len(s.Message) <= maxMessage && utf8.ValidString(s.Message))
			require.False(t, strings.ContainsFunc(s.Message, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }))
			require.LessOrEqual(t, len(tracker.records), maxRecords)
		}
	})
}
