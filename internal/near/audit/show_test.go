package audit

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/relay"
)

func show(t *testing.T, q Query, dirs ...string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Show(t.Context(), &out, dirs, q))
	return out.String()
}

func sampleLog(t *testing.T) string {
	dir := t.TempDir()
	log := open(t, dir, Options{})
	for _, r := range []Record{
		{Event: Lifecycle, What: Connect, Detail: Created},
		split(1),
		{Event: Outcome, What: Exited, SurfaceID: "%1", Status: new(3)},
		{
			Event: Decision, Decision: Deny, Code: relay.CodeMethodDenied, Detail: "denied by policy",
			Caller: "%1", Method: relay.MethodSendText, SurfaceID: "%12", Params: relay.SendText{Text: "ls"},
		},
		{Event: Outcome, What: Unsupported, Caller: "%12", Argv: []string{"clock-mode", "a b\x1b]0;x\a\u202e\n"}},
		{Event: Decision, Decision: Allow, Method: relay.MethodEqualize, Flag: "differs"},
	} {
		require.NoError(t, log.Append(r))
	}
	return dir
}

func withoutTimes(text string) string {
	return regexp.MustCompile(`(?m)^\w{3} \d\d [0-9:]{8} `).ReplaceAllString(text, "")
}

func TestTimeline(t *testing.T) {
	assert.Equal(t, `connect                                         created
allow       %0   surface.split             %0   $ split-window -d cat
exited                                     %1   status 3
deny        %1   surface.send_text         %12  remote_relay_method_denied: denied by policy {"text":"ls"}
unsupported %12                                 $ clock-mode 'a b\x1b]0;x\a\u202e\n'
allow            workspace.equalize_splits      [flagged: differs]
`, withoutTimes(show(t, Query{}, sampleLog(t))))
}

func TestOnlyAFailureIsRed(t *testing.T) {
	hungUp := 129
	assert.Equal(t, red, colourOf(&Record{Event: Outcome, What: Exited, Status: &hungUp}))
	assert.Equal(t, plain, colourOf(&Record{Event: Outcome, What: Closed, Status: &hungUp}))
}

func TestColour(t *testing.T) {
	dir := sampleLog(t)
	t.Setenv("NO_COLOR", "")
	coloured := show(t, Query{Colour: true}, dir)
	assert.Contains(t, coloured, "\x1b[1;31mdeny\x1b[m")
	assert.Equal(t, show(t, Query{}, dir), regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, ""))
	t.Setenv("NO_COLOR", "1")
	assert.NotContains(t, show(t, Query{Colour: true}, dir), "\x1b")
}

func TestRowsFitTheTerminal(t *testing.T) {
	dir := sampleLog(t)
	require.NoError(t, open(t, dir, Options{}).Append(Record{Event: Outcome, What: Failed, Detail: strings.Repeat("本e\u0301 x", 500)}))
	for _, width := range []int{60, 80, 81, 160} {
		out := show(t, Query{Width: width}, dir)
		assert.True(t, strings.HasSuffix(out, "…\n"))
		for row := range strings.Lines(out) {
			assert.LessOrEqual(t, uniseg.StringWidth(strings.TrimSuffix(row, "\n")), width, row)
		}
	}
	assert.Contains(t, show(t, Query{Width: 1}, dir), "unsupported")
}

func TestFilters(t *testing.T) {
	dir := sampleLog(t)
	l := lines(t, dir)
	assert.Equal(t, strings.Join(l, ""), show(t, Query{JSON: true}, dir))
	assert.Equal(t, l[3]+l[5], show(t, Query{JSON: true, Denied: true}, dir))
	assert.Equal(t, l[2]+l[3], show(t, Query{JSON: true, Pane: "%1"}, dir))
	assert.Equal(t, l[3], show(t, Query{JSON: true, Pane: "12", Denied: true}, dir))

	since := time.Now().Add(time.Microsecond)
	require.Eventually(t, func() bool { return time.Since(since) > time.Microsecond }, time.Second, time.Millisecond)
	fill(t, open(t, dir, Options{}), 2, 2)
	assert.Equal(t, lines(t, dir)[6], show(t, Query{JSON: true, Since: since}, dir))

	assert.ErrorContains(t, Show(t.Context(), io.Discard, []string{dir}, Query{Pane: "nobody"}), `no pane in the log has the name "nobody"`)
	assert.ErrorContains(t, Show(t.Context(), io.Discard, []string{t.TempDir()}, Query{}), "no audit log")
}

func TestBadLinesAreReportedAndPassedOver(t *testing.T) {
	dir := sampleLog(t)
	l := lines(t, dir)
	rewrite(t, dir, l[0], "\x1b[2J\n", strings.Repeat("x", 2*maxLine+5)+"\n", l[1], l[2][:30])
	var warnings []string
	out := show(t, Query{JSON: true, Warn: func(err error) { warnings = append(warnings, err.Error()) }}, dir)
	assert.Equal(t, l[0]+l[1], out)
	require.Len(t, warnings, 3)
	for i, want := range []string{"line 2 is not a record", "line 3 is not a record", "line 5 is torn"} {
		assert.Contains(t, warnings[i], want)
	}
}

func TestLogsAreMergedByTime(t *testing.T) {
	root := t.TempDir()
	dirs := []string{filepath.Join(root, "a"), filepath.Join(root, "second"), filepath.Join(root, "none")}
	logs := []*Log{open(t, dirs[0], Options{}), open(t, dirs[1], Options{})}
	for n, i := range []int{1, 0, 0, 1} {
		require.NoError(t, logs[i].Append(Record{Event: Lifecycle, What: fmt.Sprint(n)}))
	}
	assert.Equal(t, "second 0\na      1\na      2\nsecond 3\n", withoutTimes(show(t, Query{}, dirs...)))
}

type sharedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *sharedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func TestFollowCrossesRotationsAndRepairs(t *testing.T) {
	dir, options := t.TempDir(), Options{MaxBytes: 2000, Keep: 100}
	fill(t, open(t, dir, options), 1, 2)
	rewrite(t, dir, append(lines(t, dir), `{"v":1,"se`)...)

	ctx, cancel := context.WithCancel(t.Context())
	var out sharedBuffer
	done := make(chan error)
	go func() { done <- Show(ctx, &out, []string{dir}, Query{JSON: true, Follow: true}) }()
	reaches := func(n int) {
		require.Eventually(t, func() bool { return strings.Contains(out.String(), fmt.Sprintf(`"r%d"`, n)) }, 10*time.Second, 10*time.Millisecond)
	}
	reaches(2)
	log := open(t, dir, options)
	for _, n := range []int{3, 23, 43} {
		fill(t, log, n, n+19)
		reaches(n + 19)
	}
	cancel()
	require.NoError(t, <-done)
	assert.Equal(t, show(t, Query{JSON: true}, dir), out.String())
	assert.Equal(t, 62, strings.Count(out.String(), `"allow"`))
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90s": "03-10 11:58:30", "1h30m": "03-10 10:30:00", "2h ago": "03-10 10:00:00", "2d": "03-08 12:00:00",
		"1d12h": "03-09 00:00:00", "1w": "03-03 12:00:00", "today": "03-10 00:00:00", "yesterday": "03-09 00:00:00",
		"Sunday": "03-08 00:00:00", "tuesday": "03-10 00:00:00", "09:15": "03-10 09:15:00", "23:00:05": "03-09 23:00:05", "2026-03-01": "03-01 00:00:00",
		"2026-03-01 08:00": "03-01 08:00:00", "2026-03-01T08:00:00.5Z": "03-01 09:00:00",
	} {
		got, _, err := ParseTime(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, got.In(now.Location()).Format("01-02 15:04:05"), text)
	}
	for _, text := range []string{"", "5", "-5m", "d", "99999999w", "01/02/2026", "soon"} {
		_, _, err := ParseTime(text, now)
		assert.ErrorContains(t, err, "is not a time", text)
	}
}

// heapWatcher notes the largest heap that it sees while it is written to.
type heapWatcher struct {
	writes int
	peak   uint64
}

func (h *heapWatcher) Write(p []byte) (int, error) {
	if h.writes++; h.writes%64 == 1 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		h.peak = max(h.peak, stats.HeapInuse)
	}
	return len(p), nil
}

// BenchmarkMillion reads a million records, some 400 MB, in each operation.
func BenchmarkMillion(b *testing.B) {
	dir := b.TempDir()
	log := open(b, dir, Options{})
	fill(b, log, 1, 1_000_000)
	require.NoError(b, log.Close())
	for name, q := range map[string]Query{
		"timeline": {}, "json": {JSON: true}, "denied": {Denied: true},
		"filtered": {Since: time.Now().Add(-time.Hour), Until: time.Now(), Grep: regexp.MustCompile("split.*cat")},
	} {
		b.Run(name, func(b *testing.B) {
			var heap heapWatcher
			for b.Loop() {
				require.NoError(b, Show(b.Context(), &heap, []string{dir}, q))
			}
			if heap.writes > 0 {
				b.ReportMetric(float64(heap.peak)/(1<<20), "peak-heap-MiB")
			}
		})
	}
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			_, err := Verify(dir, "")
			require.NoError(b, err)
		}
	})
}
