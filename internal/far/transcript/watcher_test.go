package transcript

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agent"
	"tethermux/relay"
)

const (
	byRule   = `"permissionDecision":{"decision":"accept","source":"config"}`
	byPerson = `"permissionDecision":{"decision":"accept","source":"user_temporary"}`
)

func record(members string) string {
	return fmt.Sprintf(`{%s,"timestamp":%q}`+"\n", members, time.Now().Format(time.RFC3339Nano))
}

func use(id, command string) string {
	return record(fmt.Sprintf(`"type":"assistant","message":{"stop_reason":"tool_use","content":[{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%q}}]}`, id, command))
}

func started(id, command string) string {
	return record(fmt.Sprintf(`"type":"call-started","toolUseId":%q,"name":"Bash","input":{"command":%q}`, id, command))
}

func result(id, more string) string {
	return record(fmt.Sprintf(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":"OUTPUT"}]},%s`, id, more))
}

func reply(id, text string) string {
	return record(fmt.Sprintf(`"type":"assistant","message":{"id":%q,"stop_reason":"end_turn","content":[{"type":"text","text":%q}]}`, id, text))
}

// with adds members to each record.
func with(members, records string) string {
	return strings.ReplaceAll(records, `,"timestamp"`, ","+members+`,"timestamp"`)
}

// workspace is a Host whose agents are idle processes, for which the test writes the files.
type workspace struct {
	testing.TB
	*Watcher
	config string
	panes  []Pane
	full   bool
	events []Event
}

func (w *workspace) Panes() []Pane         { return w.panes }
func (w *workspace) HasRoom() bool         { return !w.full }
func (w *workspace) Record(events []Event) { w.events = append(w.events, events...) }

func newWorkspace(t testing.TB) *workspace {
	w := &workspace{TB: t, config: t.TempDir()}
	w.Watcher = New(w)
	w.Enable(true)
	return w
}

// start opens a pane whose process has these arguments, and returns a function that ends it.
func (w *workspace) start(args ...string) (end func()) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", "echo; read line", "sh"}, args...)...)
	cmd.Env = []string{"CLAUDE_CONFIG_DIR=" + w.config}
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if len(args) > 0 && args[0] == "claude" {
		cmd.Args[0] = "claude"
	}
	stdin, err := cmd.StdinPipe()
	require.NoError(w, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(w, err)
	require.NoError(w, cmd.Start())
	_, err = stdout.Read(make([]byte, 1))
	require.NoError(w, err)
	w.panes = append(w.panes, Pane{ID: relay.SurfaceID(len(w.panes)), PID: cmd.Process.Pid})
	end = func() {
		stdin.Close()
		_ = cmd.Wait() // read fails at the end of its input
	}
	w.Cleanup(end)
	return end
}

func sessionID(n int) string { return fmt.Sprintf("00000000-0000-0000-0000-%012d", n) }

func (w *workspace) transcript(n int) string {
	return filepath.Join(w.config, "projects", "-", sessionID(n)+".jsonl")
}

// enter puts the last pane's process into a conversation.
func (w *workspace) enter(n int) {
	path := filepath.Join(w.config, "sessions", fmt.Sprint(w.panes[len(w.panes)-1].PID, ".json"))
	os.Remove(path)
	w.write(path, `{"sessionId":"`+sessionID(n)+`"}`)
}

func (w *workspace) write(path, text string) {
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(w, err)
	defer file.Close()
	_, err = file.WriteString(text)
	require.NoError(w, err)
}

// told looks at everything until nothing more is waiting, and returns a line for each new event.
func (w *workspace) told() (lines []string) {
	w.searched = time.Time{}
	for now := time.Now(); w.round(now, false) == 0; {
		continue
	}
	return w.taken()
}

func (w *workspace) taken() (lines []string) {
	for _, e := range w.events {
		line := fmt.Sprintln(e.Agent, e.Subagent, e.What, e.Call, e.Input, e.By, e.Detail)
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	w.events = nil
	return lines
}

// lead returns a workspace with one agent, who is in conversation 1.
func lead(t testing.TB) *workspace {
	w := newWorkspace(t)
	w.start()
	w.enter(1)
	return w
}

func TestEachCallIsToldOnceWithWhoDecided(t *testing.T) {
	w := lead(t)
	for members, want := range map[string]string{
		byRule:   "ran a rule",
		byPerson: "ran a person",
		`"permissionDecision":{"decision":"accept","source":"hook"}`:                                    "ran a hook",
		`"permissionDecision":{"decision":"reject","source":"hook"},"toolDenialKind":"permission-rule"`: "refused a hook",
		`"permissionDecision":{"decision":"reject","source":"user_reject"}`:                             "refused a person",
		`"permissionDecision":{"decision":"reject","source":"config"},"toolDenialKind":"user-rejected"`: "refused a rule",
		`"toolDenialKind":"user-rejected"`:                                                              "refused a person",
	} {
		w.write(w.transcript(1), started("a", "ls")+use("a", "ls")+result("a", members))
		assert.Equal(t, []string{"lead called a ls", "lead " + want}, w.told(), members)
		w.followers[w.panes[0].PID].Calls = calls{}
	}
	w.write(w.transcript(1), use("b", "false")+strings.Replace(result("b", byRule), `"content":"OUTPUT"`, `"is_error":true`, 1)+
		reply("m", "")+reply("m", "done")+with(`"isApiErrorMessage":true`, reply("n", "API Error: 400"))+
		record(`"type":"api-request","message":{"content":[{"type":"tool_use","id":"c"}]}`)+record(`"type":"new","message":"tool_use"`))
	assert.Equal(t, []string{"lead called b false", "lead failed b rule", "lead turn_ended", "lead api_error API Error: 400"}, w.told())
}

func TestTeammatesAndSubagentsAreFollowedAcrossClear(t *testing.T) {
	const ann = `"teamName":"t","agentName":"ann"`
	w := lead(t)
	w.start("--team-name", "t", "--agent-name", "ann")
	w.start("--team-name", "t", "--agent-name", "ann") // as a wrapper has them too
	w.write(w.transcript(1), use("a", "lead's"))
	w.write(w.transcript(2), with(ann, use("b", "ann's")))
	w.write(w.transcript(3), with(`"teamName":"other","agentName":"ann"`, use("x", "a stranger's")))
	w.write(strings.TrimSuffix(w.transcript(2), ".jsonl")+"/subagents/agent-1.jsonl", with(`"attributionAgent":"Explore"`, use("c", "sub's")+reply("m", "")))
	assert.ElementsMatch(t, []string{"lead called a lead's", "ann called b ann's", "ann Explore called c sub's"}, w.told())

	w.write(w.transcript(4), with(ann, use("d", "cleared")))
	require.NoError(t, os.Chtimes(w.transcript(4), time.Time{}, time.Now().Add(time.Second)))
	assert.Equal(t, []string{"ann called d cleared"}, w.told())
}

func TestAResumedConversationTellsOnlyWhatIsNew(t *testing.T) {
	w := newWorkspace(t)
	old := strings.Replace(use("old", "before tethermux"), time.Now().Format(`"2006`), `"2001`, 1)
	w.write(w.transcript(1), old)
	end := w.start()
	w.enter(1)
	w.write(w.transcript(1), result("old", byRule)+use("a", "sleep 99"))
	assert.Equal(t, []string{"lead called a sleep 99"}, w.told())

	w.enter(2)
	w.write(w.transcript(2), use("b", "after /clear"))
	assert.Equal(t, []string{"lead called b after /clear"}, w.told())
	w.write(w.transcript(2), result("b", byRule))
	end()
	assert.Equal(t, []string{"lead ran b rule", "lead failed a the agent ended first, so the result is not known"}, w.told())

	w.start()
	w.enter(1)
	w.write(w.transcript(1), use("c", "resumed"))
	assert.Equal(t, []string{"lead called c resumed"}, w.told())
}

func TestTheHistoryThatAForkCopiesIsNotToldAgain(t *testing.T) {
	old := func(records string) string { return strings.ReplaceAll(records, time.Now().Format(`"2006`), `"2001`) }
	w := lead(t)
	w.write(w.transcript(1), record(`"type":"queue-operation"`))
	assert.Empty(t, w.told())
	w.write(w.transcript(1), old(use("a", "copied")+result("a", byRule)+reply("m", "done"))+use("b", "new")+old(use("c", "the clock was set back")))
	assert.Equal(t, []string{"lead called b new", "lead called c the clock was set back"}, w.told())
}

func TestANoteThatADeadProcessLeftIsNotFollowed(t *testing.T) {
	w := lead(t)
	w.write(w.transcript(1), use("a", "ls"))
	note := filepath.Join(w.config, "sessions", fmt.Sprint(w.panes[0].PID, ".json"))
	require.NoError(t, os.Chtimes(note, time.Time{}, time.Now().Add(-time.Hour)))
	assert.Empty(t, w.told())
}

func TestAFileThatShrinksOrIsReplacedIsReadAgain(t *testing.T) {
	w := lead(t)
	first := use("a", "one") + result("a", byRule)
	w.write(w.transcript(1), record(`"padding":"`+strings.Repeat("x", 5000)+`"`)+first)
	require.Len(t, w.told(), 2)

	require.NoError(t, os.WriteFile(w.transcript(1), []byte(first+use("b", "two")), 0o600))
	assert.Equal(t, []string{"lead called b two"}, w.told())

	w.write(w.transcript(9), use("c", "three")+first+first+first)
	require.NoError(t, os.Rename(w.transcript(9), w.transcript(1)))
	assert.Equal(t, []string{"lead called c three"}, w.told())
}

func TestALineCountsOnceItHasEndedHoweverLong(t *testing.T) {
	w := lead(t)
	long := use("a", "ls") + with(`"toolUseResult":"`+strings.Repeat("y", 3<<20)+`",`+byPerson, result("a", `"b":1`))
	w.write(w.transcript(1), long[:1<<20])
	assert.Equal(t, []string{"lead called a ls"}, w.told())
	w.write(w.transcript(1), long[1<<20:2<<20])
	assert.Empty(t, w.told())
	w.write(w.transcript(1), long[2<<20:])
	assert.Equal(t, []string{"lead ran a person"}, w.told())
}

func TestWhatCannotBeReadIsToldOnce(t *testing.T) {
	w := lead(t)
	w.write(w.transcript(1), "\x00\xff\n"+`{"type":"tool_use" broken`+"\n"+use("a", "ls"))
	lines := w.told()
	require.Len(t, lines, 2)
	assert.Equal(t, "lead called a ls", lines[0])
	assert.Contains(t, lines[1], "has a line at byte 3 that is not a record")

	w.enter(2)
	require.NoError(t, syscall.Mkfifo(w.transcript(2), 0o600))
	assert.Contains(t, strings.Join(w.told(), ""), "is not a regular file")
	assert.Empty(t, w.told())
}

func TestAnAgentThatWorksWithNoTranscriptIsReported(t *testing.T) {
	w := newWorkspace(t)
	w.start("claude")
	later := time.Now().Add(2 * agent.FirstRecord)
	w.round(later, false)
	assert.Empty(t, w.taken(), "it has had no prompt")

	w.panes[0].Working, w.panes[0].App = true, agent.Claude.App
	for i := range 4 {
		w.round(later.Add(time.Duration(i)*agent.FirstRecord), false)
	}
	assert.Equal(t, []string{"unread " + noTranscript}, w.taken())

	w = newWorkspace(t)
	end := w.start("claude", "-p")
	assert.Empty(t, w.told())
	end()
	w.Finish()
	assert.Equal(t, []string{"unread " + noTranscript}, w.taken())
}

func TestARunThatIsOverBeforeAnySearchIsFollowedFromItsAnnouncement(t *testing.T) {
	w := newWorkspace(t)
	now := time.Now()
	w.round(now, false)
	run := func(meanwhile func()) []string {
		end := w.start("claude", "-p")
		pid := w.panes[len(w.panes)-1].PID
		w.Announce(0, pid)
		assert.Equal(t, agent.NoteLook, w.round(now, false), "its note is awaited")
		meanwhile()
		end()
		require.NoError(t, os.RemoveAll(filepath.Join(w.config, "sessions")))
		w.round(now, false)
		return w.taken()
	}
	assert.Equal(t, []string{"lead called a ls", "lead ran a rule"}, run(func() {
		w.enter(2)
		assert.Equal(t, agent.NoteLook, w.round(now, false), "it may yet resume another conversation")
		w.enter(1)
		w.write(w.transcript(1), use("a", "ls"))
		assert.Equal(t, agent.BusyLook, w.round(now, false))
		w.write(w.transcript(1), result("a", byRule))
	}))
	assert.Equal(t, []string{"unread " + noRunTranscript}, run(func() {}))
	w.Finish()
	assert.Empty(t, w.taken())
}

func TestAPokedPaneIsSearchedBeforeTheOthers(t *testing.T) {
	w := newWorkspace(t)
	now := time.Now()
	w.round(now, false)
	for n := range 2 {
		w.start()
		w.enter(n)
		w.write(w.transcript(n), use(fmt.Sprint(n), "ls"))
	}
	w.Poke(1)
	w.round(now, false)
	assert.Equal(t, []string{"lead called 1 ls"}, w.taken())
	assert.Equal(t, []string{"lead called 0 ls"}, w.told())
}

func TestAFullJournalDelaysCallsAndLosesNone(t *testing.T) {
	w := lead(t)
	w.full = true
	w.write(w.transcript(1), use("a", "ls"))
	assert.Empty(t, w.told())
	w.round(time.Now().Add(stallTimeout), false)
	assert.Contains(t, strings.Join(w.taken(), ""), "the later ones follow")
	w.full = false
	assert.Equal(t, []string{"lead called a ls"}, w.told())
}

func TestNothingIsToldOfTheTimeThatItWasOff(t *testing.T) {
	w := lead(t)
	w.Enable(false)
	w.write(w.transcript(1), use("a", "private"))
	assert.Empty(t, w.told())
	w.Enable(true)
	w.write(w.transcript(1), use("b", "ls"))
	assert.Equal(t, []string{"lead called b ls"}, w.told())
}

func TestAnotherWatcherGoesOnFromTheSavedState(t *testing.T) {
	w := lead(t)
	w.write(w.transcript(1), use("a", "ls"))
	require.Len(t, w.told(), 1)
	state := w.Saved()
	w.write(w.transcript(1), started("a", "ls")+result("a", byRule))
	w.Watcher = New(w)
	require.NoError(t, w.Restore(state))
	assert.Equal(t, []string{"lead ran a rule"}, w.told())
}

// BenchmarkIdleTeam gives the share of one core that following 20 idle agents takes.
func BenchmarkIdleTeam(b *testing.B) {
	w := lead(b)
	w.write(w.transcript(1), use("a", "ls"))
	for n := 2; n <= 20; n++ {
		name := fmt.Sprint("mate", n)
		w.start("--team-name", "t", "--agent-name", name)
		w.write(w.transcript(n), with(`"teamName":"t","agentName":"`+name+`"`, use("a", "ls")))
	}
	require.Len(b, w.told(), 20)
	now := time.Now().Add(2 * agent.StaysActive)
	start := now
	for b.Loop() {
		now = now.Add(w.round(now, false))
	}
	b.ReportMetric(100*b.Elapsed().Seconds()/now.Sub(start).Seconds(), "%core")
}

// BenchmarkCatchUp reads 500 MB, a fifth of it in one line, and gives the largest heap on the way.
func BenchmarkCatchUp(b *testing.B) {
	w := lead(b)
	output := `"toolUseResult":"` + strings.Repeat("some output\\n", 1000) + `",` + byRule
	var size int64
	for n := 0; size < 400e6; n++ {
		pair := use(fmt.Sprint(n), "make test") + result(fmt.Sprint(n), output)
		w.write(w.transcript(1), pair)
		size += int64(len(pair))
	}
	w.write(w.transcript(1), `{"toolUseResult":"`)
	for range 100 {
		w.write(w.transcript(1), strings.Repeat("x", 1e6))
	}
	w.write(w.transcript(1), "\"}\n")
	b.SetBytes(size + 100e6)
	var peak uint64
	for b.Loop() {
		runtime.GC()
		w.Watcher = New(w)
		w.enabled = time.Unix(1, 0)
		for n := 0; w.round(time.Now(), false) == 0; n++ {
			w.events = w.events[:0]
			if n%64 == 0 {
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				peak = max(peak, stats.HeapInuse)
			}
		}
	}
	b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
}
