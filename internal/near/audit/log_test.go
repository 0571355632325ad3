package audit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

func open(t testing.TB, dir string, options Options) *Log {
	t.Helper()
	log, err := Open(dir, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	return log
}

func split(n int) Record {
	return Record{
		Event: Decision, Workspace: "w", RequestID: fmt.Sprint("r", n), Caller: "%0", Method: relay.MethodSplit, SurfaceID: "%0",
		Argv: []string{"split-window", "-d", "cat"}, Params: relay.Split{Launch: relay.Launch{Command: []string{"cat"}}},
		Decision: Allow, DecidedBy: ByProxy, Daemon: "d1", Number: uint64(n),
	}
}

func fill(t testing.TB, log *Log, from, to int) {
	t.Helper()
	for n := from; n <= to; n++ {
		require.NoError(t, log.Append(split(n)))
	}
}

// lines returns those of the live file, each with its newline.
func lines(t *testing.T, dir string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, FileName))
	require.NoError(t, err)
	return slices.Collect(strings.Lines(string(text)))
}

func rewrite(t *testing.T, dir string, lines ...string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(strings.Join(lines, "")), 0o600))
}

func verified(t *testing.T, dir string) Report {
	t.Helper()
	report, err := Verify(dir, "")
	require.NoError(t, err)
	return report
}

func TestLineFormat(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "w")
	log := open(t, dir, Options{})
	fill(t, log, 1, 1)
	require.NoError(t, log.Append(Record{Event: Outcome, What: Exited, SurfaceID: "%1", Status: new(0)}))

	got := lines(t, dir)
	assert.Regexp(t, `^{"v":1,"seq":1,"time":"[-0-9T:.]{26}Z","event":"decision","workspace":"w","request_id":"r1","caller":"%0",`+
		`"argv":\["split-window","-d","cat"\],"method":"surface.split","surface_id":"%0","params":{"command":\["cat"\]},`+
		`"decision":"allow","decided_by":"proxy","daemon":"d1","number":1,"prev":"0{64}","sum":"[0-9a-f]{16}"}\n$`, got[0])
	assert.Contains(t, got[1], fmt.Sprintf(`"event":"outcome","surface_id":"%%1","what":"exited","status":0,"prev":"%x"`,
		sha256.Sum256([]byte(strings.TrimSpace(got[0])))))

	for path, mode := range map[string]os.FileMode{dir: 0o700, log.path: 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
}

func TestFarTextIsRedactedBoundedAndInert(t *testing.T) {
	dir := t.TempDir()
	redactor, err := redact.New(redact.Rules{Patterns: []string{"corp-[a-z]+"}})
	require.NoError(t, err)
	log := open(t, dir, Options{Redactor: redactor})
	for _, text := range []string{"TOKEN=canary corp-canary", "\x1b[2J\u009b\u202e\x7f\xff\n", strings.Repeat("\x01", 1<<20)} {
		require.NoError(t, log.Append(Record{
			Event: Decision, RequestID: text, Method: relay.Method(text), Argv: []string{text}, Detail: text, Flag: text,
			Params:   relay.Create{Launch: relay.Launch{Command: []string{text}, Dir: text, Env: map[string]string{"A": text}}, SessionName: text, WindowName: text},
			HostTime: time.Date(12345, 1, 1, 0, 0, 0, 0, time.UTC),
		}))
	}
	for _, line := range lines(t, dir) {
		assert.NotContains(t, line, "canary")
		assert.False(t, strings.ContainsFunc(strings.TrimSpace(line), invisible))
		assert.Less(t, len(line), maxLine)
		assert.NoError(t, json.Unmarshal([]byte(line), &Record{}))
	}
	assert.EqualValues(t, 3, verified(t, dir).Last)
	fill(t, open(t, dir, Options{}), 4, 4)
	assert.EqualValues(t, 4, verified(t, dir).Last)
}

func TestVerifyNamesTheFirstBadLine(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, dir, Options{}), 1, 4)
	l := lines(t, dir)
	edited := func(line string) string { return strings.Replace(line, "allow", "deny", 1) }
	resummed := []byte(edited(l[1]))
	resummed = resummed[:len(resummed)-sumLength-1]
	for want, log := range map[string][]string{
		"line 1 was changed":                 {edited(l[0]), l[1], l[2], l[3]},
		"line 4 was changed":                 {l[0], l[1], l[2], edited(l[3])},
		"line 1 is record 2 where 1 belongs": l[1:],
		"line 2 is record 3 where 2 belongs": {l[0], l[2], l[1], l[3]},
		"line 3 is record 2 where 3 belongs": {l[0], l[1], l[1], l[2]},
		"line 3 does not follow":             {l[0], string(appendSum(resummed, resummed)) + "\n", l[2]},
		"line 2 is not a record":             {l[0], "\n", l[1]},
		"line 3 is not a record":             {l[0], l[1], strings.Repeat("x", 3*maxLine) + "\n", l[2]},
		"line 2 has format 2":                {l[0], strings.Replace(l[1], `"v":1`, `"v":2`, 1)},
		"line 4 is torn":                     {l[0], l[1], l[2], l[3][:50]},
	} {
		rewrite(t, dir, log...)
		_, err := Verify(dir, "")
		assert.ErrorContains(t, err, FileName+" "+want)
	}
	_, err := Verify(t.TempDir(), "")
	assert.ErrorContains(t, err, "there is no audit log")
}

func TestEveryCrashPointIsSurvived(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, dir, Options{}), 1, 2)
	l := lines(t, dir)
	for _, kept := range []int{1, 20, len(l[1]) - 2, len(l[1]) - 1} {
		rewrite(t, dir, l[0], l[1][:kept])
		log := open(t, dir, Options{})
		fill(t, log, 3, 3)
		whole := kept == len(l[1])-1
		assert.Equal(t, !whole, log.Torn())
		assert.Equal(t, !whole, strings.Contains(lines(t, dir)[1], `"what":"torn"`))
		assert.EqualValues(t, 3, verified(t, dir).Last)
	}

	// Between the rename and the new file.
	require.NoError(t, os.Rename(filepath.Join(dir, FileName), rotatedPath(dir, 1)))
	_, err := Verify(dir, "")
	require.ErrorContains(t, err, "audit.jsonl is missing, with any records after 3")
	fill(t, open(t, dir, Options{}), 4, 4)
	assert.EqualValues(t, 5, verified(t, dir).Last)
}

func TestRotation(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, dir, Options{MaxBytes: 1500, Keep: 3}), 1, 50)
	numbers, err := rotatedNumbers(dir)
	require.NoError(t, err)
	require.Len(t, numbers, 3)
	report := verified(t, dir)
	assert.Greater(t, report.First, uint64(1))
	assert.EqualValues(t, 50+numbers[2], report.Last, "each rotation adds a record")

	require.NoError(t, os.Remove(rotatedPath(dir, numbers[1])))
	_, err = Verify(dir, "")
	assert.ErrorContains(t, err, rotatedPath(dir, numbers[2])+" line 1 is record")
}

func TestWritersShareOneChain(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 2 {
		log := open(t, dir, Options{MaxBytes: 16 << 10, Keep: 100})
		for range 2 {
			writers.Go(func() {
				for n := range 100 {
					assert.NoError(t, log.Append(split(n)))
				}
				assert.NoError(t, log.Sync())
			})
		}
	}
	writers.Wait()
	verified(t, dir)
	assert.Equal(t, 400, strings.Count(show(t, Query{JSON: true}, dir), `"allow"`))
}

func TestALostFileIsReplacedAndShows(t *testing.T) {
	for name, lose := range map[string]func(string) error{
		"removed": os.Remove,
		"emptied": func(path string) error { return os.Truncate(path, 0) },
	} {
		dir := t.TempDir()
		log := open(t, dir, Options{})
		fill(t, log, 1, 2)
		require.NoError(t, lose(log.path))
		fill(t, log, 3, 3)
		assert.Len(t, lines(t, dir), 1, name)
		_, err := Verify(dir, "")
		assert.ErrorContains(t, err, "line 1 is record 3 where 1 belongs", name)
	}
}

func TestAppendFailsUntilTheLogCanBeWritten(t *testing.T) {
	elsewhere := filepath.Join(t.TempDir(), "elsewhere")
	for name, block := range map[string]func(string) error{
		"directory": func(path string) error { return os.Mkdir(path, 0o700) },
		"symlink":   func(path string) error { return os.Symlink(elsewhere, path) },
		"pipe":      func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		dir := t.TempDir()
		log := open(t, dir, Options{})
		fill(t, log, 1, 1)
		require.NoError(t, os.Rename(log.path, log.path+".aside"))
		require.NoError(t, block(log.path))

		err := log.Append(split(2))
		assert.ErrorContains(t, err, "cannot write the audit log", name)
		assert.Contains(t, fault.Hint(err), log.path)
		_, err = Open(dir, Options{})
		assert.Error(t, err, name)

		require.NoError(t, os.Remove(log.path))
		require.NoError(t, os.Rename(log.path+".aside", log.path))
		fill(t, log, 2, 2)
		assert.EqualValues(t, 2, verified(t, dir).Last)

		require.NoError(t, log.Close())
		assert.Error(t, log.Append(split(3)))
	}
	assert.NoFileExists(t, elsewhere)
}

func TestAFailedWriteLeavesNoPartOfALine(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, Options{})
	fill(t, log, 1, 1)

	// The limit is the whole process's, so it is far above the size of go test's own files.
	const limit = 64 << 20
	require.NoError(t, os.Truncate(log.path, limit-10))
	log.size = limit - 10
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: before.Max}))
	err := log.Append(split(2))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))

	assert.ErrorIs(t, err, syscall.EFBIG)
	info, err := os.Stat(log.path)
	require.NoError(t, err)
	assert.EqualValues(t, limit-10, info.Size())
	assert.EqualValues(t, 1, log.head.seq)
}

func TestASyncFollowsAnAppendAndThenNothingWakes(t *testing.T) {
	log := open(t, t.TempDir(), Options{})
	idle := func() bool {
		log.mu.Lock()
		defer log.mu.Unlock()
		return log.syncTimer == nil
	}
	assert.True(t, idle())
	fill(t, log, 1, 1)
	assert.Eventually(t, idle, 10*time.Second, 20*time.Millisecond)
}

func TestASummaryIsOfOneDaemon(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, Options{MaxBytes: 1500, Keep: 100})
	fill(t, log, 1, 20)
	require.NoError(t, log.Append(Record{Event: Outcome, Daemon: "d12", Number: 99, Params: relay.Split{
		Launch: relay.Launch{Env: map[string]string{"daemon": "d1"}},
	}}))
	for daemon, want := range map[string]uint64{"d1": 20, "d12": 99, "other": 0} {
		known, err := Summarize(dir, daemon)
		require.NoError(t, err)
		assert.Equal(t, want, known.Highest)
	}
}

func TestVerdictsAreThoseAfterANumber(t *testing.T) {
	log := open(t, t.TempDir(), Options{MaxBytes: 5000, Keep: 100})
	fill(t, log, 1, 100)
	require.NoError(t, log.Append(Record{Event: Decision, DecidedBy: ByHost, Daemon: "d1", Number: 101}))
	for after, want := range map[uint64]int{0: maxVerdicts, 98: 2, 101: 0} {
		known, verdicts, err := log.Verdicts("d1", after)
		require.NoError(t, err)
		assert.EqualValues(t, 101, known.Highest)
		require.Len(t, verdicts, want)
		if want > 0 {
			assert.EqualValues(t, 101-want, verdicts[0].Number)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	log, record := open(b, b.TempDir(), Options{}), split(1)
	for b.Loop() {
		if err := log.Append(record); err != nil {
			b.Fatal(err)
		}
	}
}
