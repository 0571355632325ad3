package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/relay"
)

func noon(minute int) time.Time { return time.Date(2020, 3, 10, 12, minute, 0, 0, time.Local) }

// writtenAt makes a log whose records were written at their Time.
func writtenAt(t *testing.T, dir string, records ...Record) {
	t.Helper()
	var text []string
	var h head
	for _, r := range records {
		at := r.Time
		r.Time = time.Time{}
		var line []byte
		line, h = h.extend(at, r.fields(nil))
		text = append(text, string(line))
	}
	require.NoError(t, os.MkdirAll(dir, 0o700))
	rewrite(t, dir, text...)
}

func order(t *testing.T, q Query, dirs ...string) string {
	return strings.Join(regexp.MustCompile(`#\w`).FindAllString(show(t, q, dirs...), -1), "")
}

func TestOrderAndFiltersUseWhenAThingHappened(t *testing.T) {
	dir, other := filepath.Join(t.TempDir(), "w"), filepath.Join(t.TempDir(), "x")
	writtenAt(t, dir,
		Record{Time: noon(1), Detail: "#a", Daemon: "d", Number: 1},
		Record{Time: noon(20), Detail: "#e", Caller: User},
		Record{Time: noon(30), Detail: "#f", What: Connect, Daemon: "d"},
		Record{Time: noon(31), Detail: "#b", Daemon: "d", Number: 2, HostTime: noon(-500)},
		Record{Time: noon(31), Detail: "#c", Daemon: "d", Number: 3, HostTime: noon(10)},
		Record{Time: noon(31), Detail: "#g", Daemon: "d", Number: 4, HostTime: noon(500)},
		Record{Time: noon(32), Detail: "#h", Params: relay.Split{Launch: relay.Launch{Env: map[string]string{"a": "", "host_time": "2001-01-01T00:00:00Z"}}}},
	)
	writtenAt(t, other, Record{Time: noon(15), Detail: "#d"})

	assert.Equal(t, "#a#b#c#e#f#g#h", order(t, Query{}, dir))
	assert.Equal(t, "#a#b#c#d#e#f#g#h", order(t, Query{JSON: true}, dir, other))
	assert.Equal(t, "#a#e#f#b#c#g#h", order(t, Query{JSON: true}, dir), "one log as JSON is the chain")
	assert.Equal(t, "#c#e", order(t, Query{Since: noon(5), Until: noon(30)}, dir))
	assert.Equal(t, "#a#b#c", order(t, Query{JSON: true, Until: noon(11)}, dir))
	assert.Regexp(t, `(?m)^2020 Mar 10 12:10:00 +#c \[collected 2020 Mar 10 12:31:00\]$`, show(t, Query{}, dir))
}

func TestADayEndsAtMidnight(t *testing.T) {
	start, end, err := ParseTime("2020-03-09", noon(0))
	require.NoError(t, err)
	assert.Equal(t, []time.Time{noon(-36 * 60), noon(-12 * 60)}, []time.Time{start, end})
}

func TestGrep(t *testing.T) {
	dir := sampleLog(t)
	l := lines(t, dir)
	for pattern, want := range map[string]string{"-d c.t": l[1], "(?i)STATUS 3": l[2], `"ls"`: l[3], "^deny": l[3], "prev|0000": ""} {
		assert.Equal(t, want, show(t, Query{JSON: true, Grep: regexp.MustCompile(pattern)}, dir), pattern)
	}
}

func TestTimelineShowsWhatRanAndWhere(t *testing.T) {
	dir := t.TempDir()
	r := split(1)
	r.Params = relay.Split{Launch: relay.Launch{Command: []string{"make all"}, Dir: "/src"}}
	require.NoError(t, open(t, dir, Options{}).Append(r))
	assert.Contains(t, show(t, Query{}, dir), "[runs 'make all'] [in /src]")
}

func TestShowWarnsOnceOfABrokenChain(t *testing.T) {
	dir := sampleLog(t)
	l := lines(t, dir)
	rewrite(t, dir, l[0], l[2], l[4], l[5])
	for _, q := range []Query{{}, {JSON: true}, {Denied: true}} {
		var warnings []string
		q.Warn = func(err error) { warnings = append(warnings, err.Error()) }
		assert.Contains(t, show(t, q, dir), "differs")
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "line 2 is record 3")
	}
}

func TestASavedHashShowsACutOrRewrittenEnd(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, dir, Options{}), 1, 3)
	saved := verified(t, dir).Hash
	fill(t, open(t, dir, Options{}), 4, 4)
	report, err := Verify(dir, strings.ToUpper(saved))
	require.NoError(t, err)
	assert.EqualValues(t, 3, report.Against)

	rewrite(t, dir, lines(t, dir)[:2]...)
	fill(t, open(t, dir, Options{}), 5, 7)
	_, err = Verify(dir, saved)
	assert.ErrorContains(t, err, "none of records 1 to 5")
	_, err = Verify(dir, strings.Repeat("0", 64))
	assert.ErrorContains(t, err, "none of records")
	_, err = Verify(dir, saved[:20])
	assert.ErrorContains(t, err, "not a record's hash")
}

func TestVerifyReportsGaps(t *testing.T) {
	dir := sampleLog(t)
	require.NoError(t, open(t, dir, Options{}).Append(Record{Event: Lifecycle, What: Gap, Flag: "missing"}))
	assert.Contains(t, verified(t, dir).String(), "1 flagged gap(s), from record 7")
}

func TestDeletingRecentRecordsIsFlagged(t *testing.T) {
	dir := t.TempDir()
	writtenAt(t, dir, Record{Time: noon(0), Detail: "old"})
	log := open(t, dir, Options{MaxBytes: 1, Keep: 1})
	fill(t, log, 1, 2)
	assert.False(t, log.DeletedRecent())
	assert.Contains(t, show(t, Query{}, dir), "deletes the records up to 1")
	assert.NotContains(t, show(t, Query{}, dir), "flagged")
	fill(t, log, 3, 3)
	assert.True(t, log.DeletedRecent())
	assert.Contains(t, show(t, Query{Denied: true}, dir), "less than a day old")
}

func TestTheUserAppendsBesideAProxy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "w")
	origin := NewOrigin("box", "dev", new(authz.DefaultPolicy()))
	log := open(t, dir, Options{})
	require.NoError(t, log.Append(Record{Event: Lifecycle, What: Connect, Origin: origin}))
	require.NoError(t, AppendByUser(dir, Options{MyText: true}, origin, Record{Method: relay.MethodSendText, Params: relay.SendText{Text: "TOKEN=x"}}))
	fill(t, log, 1, 1)
	assert.EqualValues(t, 3, verified(t, dir).Last)

	var connect Record
	require.NoError(t, json.Unmarshal([]byte(lines(t, dir)[0]), &connect))
	assert.Equal(t, new(authz.DefaultPolicy()), connect.Rules)
	assert.Regexp(t, `"workspace":"w","host":"box","account":"dev","user":"[^"]+","policy":"`+connect.Policy+
		`","caller":"user","method":"surface.send_text","params":{"text":"TOKEN=\[redacted\]"},"decision":"allow"`, lines(t, dir)[1])
}
