package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"tethermux/internal/near/audit"             //nolint:depguard // The test joins both sides.
	nearclient "tethermux/internal/near/client" //nolint:depguard // The test joins both sides.
	"tethermux/internal/near/config"            //nolint:depguard // As above.
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var (
	pairSeeds     = flag.Int("pair.seeds", 24, "how many seeds TestPairUnderFaults runs")
	pairFirstSeed = flag.Int("pair.first", 1, "its first seed")
	pairFaults    = flag.Int("pair.faults", 3, "the faults of each seed")
)

var (
	callToken = regexp.MustCompile(`tok\d+x`)
	keyToken  = regexp.MustCompile(`key(\d+)x`)
)

// pairFault breaks a link, and leaves the proxy able to make another. Its pauses place it among the calls; nothing waits on them.
type pairFault struct {
	name string
	// share is its number among a thousand faults.
	share int
	cause func(*faultedPair)
}

func cutLink(nearEnd, _ *linktest.End)    { nearEnd.Cut() }
func freezeLink(nearEnd, _ *linktest.End) { nearEnd.Freeze() }

var pairFaultKinds = []pairFault{
	{"cut", 200, func(f *faultedPair) { f.withLink(cutLink) }},
	{"down", 150, func(f *faultedPair) {
		f.setDown(true)
		f.withLink(cutLink)
		f.pause(40 * time.Millisecond)
		f.setDown(false)
	}},
	{"frozen", 150, func(f *faultedPair) {
		f.withLink(freezeLink)
		f.pause(20 * time.Millisecond)
		f.withLink(cutLink)
	}},
	{"only near notices", 150, func(f *faultedPair) {
		f.withLink(freezeLink)
		f.pause(20 * time.Millisecond)
		f.withLink(func(nearEnd, _ *linktest.End) { nearEnd.Close() })
	}},
	{"the host notices first", 100, func(f *faultedPair) {
		f.withLink(freezeLink)
		f.pause(10 * time.Millisecond)
		f.withLink(func(_, farEnd *linktest.End) { farEnd.Close() })
		f.pause(20 * time.Millisecond)
		f.withLink(cutLink)
	}},
	{"crash", 150, (*faultedPair).crash},
	{"crash on a frozen link", 80, func(f *faultedPair) {
		f.withLink(freezeLink)
		f.pause(20 * time.Millisecond)
		f.crash()
	}},
	{"crash once an acknowledgement is lost", 19, func(f *faultedPair) {
		f.withLink(freezeLink)
		time.Sleep(wire.AckDelay)
		f.pause(wire.AckDelay / 4)
		f.crash()
	}},
	{"frozen until both give up", 1, func(f *faultedPair) { f.withLink(freezeLink) }},
}

// faultedPair is a pair whose team calls tmux, and whose user types and runs commands, all the while.
type faultedPair struct {
	*pair
	random *rand.Rand
	// dir has the file that calls write their tokens to, and the one that the lead writes its keys to.
	dir    string
	tokens atomic.Int64

	outcomes sync.Mutex
	// teamCalls says which calls succeeded. userCalls has nil for a command that did.
	teamCalls map[string]bool
	userCalls map[string]error
	// sentKeys says which proxy has sent each key.
	sentKeys map[string]*proxyRun
}

// TestPairUnderFaults takes -pair.seeds, -pair.first and -pair.faults. A seed fixes the faults, but not the scheduler.
func TestPairUnderFaults(t *testing.T) {
	children()
	running := goleak.IgnoreCurrent()
	for seed := *pairFirstSeed; seed < *pairFirstSeed+*pairSeeds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			f := newFaultedPair(t, uint64(seed))
			stop := f.startWork()
			defer stop()
			for range *pairFaults {
				f.causeFault()
			}
			f.awaitAttached()
			stop()
			f.checkKeys()
			f.checkCalls()
		})
	}
	goleak.VerifyNone(t, running)
}

func newFaultedPair(t *testing.T, seed uint64) *faultedPair {
	f := &faultedPair{
		random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(),
		teamCalls: map[string]bool{}, userCalls: map[string]error{}, sentKeys: map[string]*proxyRun{},
	}
	r := startRig(t, "stty raw -echo; exec cat >"+f.dir+"/keys")
	testrig.Until(t, "the lead reads", func() bool { return exists(f.dir + "/keys") })
	settings := config.Default()
	settings.Policy.CallsPerSecond = 1 << 20
	// A window of the user's would be quarantined if the gate took it for the team's.
	settings.Policy.DenyMethods = []relay.Method{relay.MethodCreate}
	f.pair = newPair(r, settings, f.noteKeys)
	f.awaitAttached()
	r.runTmux("", "split-window", "-d", "exec cat >>"+f.dir+"/effects")
	return f
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f *faultedPair) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name)) // It is missing until its program runs.
	return string(text)
}

func (f *faultedPair) pause(limit time.Duration) {
	time.Sleep(time.Duration(f.random.Int64N(int64(limit))))
}

func (f *faultedPair) causeFault() {
	var network linktest.Network
	if f.random.IntN(3) == 0 {
		network = linktest.Network{RTT: time.Duration(1+f.random.IntN(8)) * time.Millisecond, Rate: 200_000 << f.random.IntN(4)}
	}
	f.setNetwork(network)
	if f.random.IntN(5) > 0 { // Otherwise it hits the reconnect.
		f.awaitAttached()
	}
	f.pause(15 * time.Millisecond)
	n := f.random.IntN(1000)
	for _, kind := range pairFaultKinds {
		n -= kind.share
		if n < 0 {
			f.t.Log(kind.name)
			kind.cause(f)
			return
		}
	}
	require.FailNow(f.t, "the shares add up to less than a thousand")
}

func (f *faultedPair) crash() {
	f.crashProxy()
	f.pause(10 * time.Millisecond)
	f.startProxy()
}

func (f *faultedPair) noteKeys(from *proxyRun, sent []byte) {
	f.outcomes.Lock()
	defer f.outcomes.Unlock()
	for _, key := range keyToken.FindAll(sent, -1) {
		f.sentKeys[string(key)] = from
	}
}

// startWork returns a function that ends it.
func (f *faultedPair) startWork() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	for _, work := range []struct {
		do    func(*rand.Rand)
		pause time.Duration
	}{
		{f.callAsTeam, 10 * time.Millisecond}, {f.callAsTeam, 10 * time.Millisecond}, {f.callAsUser, 40 * time.Millisecond}, {f.typeKey, 6 * time.Millisecond},
	} {
		random := rand.New(rand.NewPCG(f.random.Uint64(), 0))
		workers.Go(func() {
			for syncutil.Sleep(ctx, time.Duration(random.Int64N(int64(work.pause)))) {
				work.do(random)
			}
		})
	}
	return func() {
		cancel()
		workers.Wait()
	}
}

func (f *faultedPair) typeKey(*rand.Rand) { f.press(fmt.Sprintf("key%dx", f.tokens.Add(1))) }

func (f *faultedPair) callAsTeam(random *rand.Rand) {
	token := fmt.Sprintf("tok%dx", f.tokens.Add(1))
	argv := []string{"send-keys", "-t", "%1", token + "\r"}
	if random.IntN(4) == 0 {
		argv = []string{"split-window", "-d", "-f", "-h", "-l", "2", "-t", "%1", "echo " + token + " >>" + f.dir + "/effects"}
	}
	code, complaint := f.teamTmux(argv...)
	if code != 0 {
		assert.Contains(f.t, complaint, "a newer connection", "only a replaced proxy may fail a call")
	}
	f.outcomes.Lock()
	defer f.outcomes.Unlock()
	f.teamCalls[token] = code == 0
}

func (f *faultedPair) callAsUser(*rand.Rand) {
	token := fmt.Sprintf("tok%dx", f.tokens.Add(1))
	status, err := f.userTmux("new-window", "-d", "echo "+token+" >>"+f.dir+"/effects")
	if err == nil {
		assert.Zero(f.t, status)
	}
	f.outcomes.Lock()
	defer f.outcomes.Unlock()
	f.userCalls[token] = err
}

// checkKeys wants every key once that the last proxy has sent, and no key twice or out of order.
func (f *faultedPair) checkKeys() {
	testrig.Until(f.t, "the last key", func() bool {
		f.press("end")
		return strings.Contains(f.file("keys"), "end")
	})
	f.outcomes.Lock()
	defer f.outcomes.Unlock()
	last := 0
	for _, key := range keyToken.FindAllStringSubmatch(f.file("keys"), -1) {
		n, _ := strconv.Atoi(key[1]) // It is digits.
		assert.Greater(f.t, n, last, "the order of keys")
		last = n
		delete(f.sentKeys, key[0])
	}
	for key, from := range f.sentKeys {
		assert.NotSame(f.t, f.proxy, from, "%s was lost", key)
	}
}

// finalRecords returns the audit log once it has all that has happened.
func (f *faultedPair) finalRecords() (records []audit.Record) {
	testrig.Until(f.t, "the short-lived panes have closed", func() bool { return f.runTmux("", "list-panes", "-a", "-F", "x") == "x\nx\n" })
	f.runTmux("", "send-keys", "-t", "%1", "end\r")
	testrig.Until(f.t, "the last effect", func() bool { return strings.HasSuffix(f.file("effects"), "end\n") })
	f.stopProxy()
	report, err := audit.Verify(f.folder.Path, "")
	require.NoError(f.t, err)
	assert.Zero(f.t, report.Gaps)
	text, err := os.ReadFile(filepath.Join(f.folder.Path, audit.FileName))
	require.NoError(f.t, err)
	for line := range bytes.Lines(text) {
		var r audit.Record
		require.NoError(f.t, json.Unmarshal(line, &r))
		records = append(records, r)
	}
	return records
}

// checkCalls wants each call decided, recorded and carried out once, or else neither allowed nor carried out.
func (f *faultedPair) checkCalls() {
	type tally struct{ effects, allowed, denied int }
	tallies := map[string]*tally{"": {}}
	for token := range f.teamCalls {
		tallies[token] = &tally{}
	}
	for token := range f.userCalls {
		tallies[token] = &tally{}
	}
	var last uint64
	for _, r := range f.finalRecords() {
		if r.Number > 0 {
			assert.Greater(f.t, r.Number, last, "the order of entries")
			last = r.Number
		}
		assert.NotEqual(f.t, audit.Quarantine, r.What, "%s: %s", r.SurfaceID, r.Detail)
		counts := tallies[string(callToken.Find(r.RawParams))]
		switch r.Decision {
		case audit.Allow:
			counts.allowed++
		case audit.Deny:
			counts.denied++
		}
		if r.Decision == audit.Deny && r.Supersedes > 0 { // The host has refused what a proxy allowed just before it was replaced.
			counts.allowed--
		} else {
			assert.Empty(f.t, r.Flag, "entry %d", r.Number)
		}
	}
	for _, token := range callToken.FindAllString(f.file("effects"), -1) {
		tallies[token].effects++
	}
	once := tally{effects: 1, allowed: 1}
	for token, succeeded := range f.teamCalls {
		assert.Equal(f.t, map[bool]tally{true: once, false: {denied: 1}}[succeeded], *tallies[token], "the team's %s", token)
	}
	for token, err := range f.userCalls {
		mayHaveRun := errors.Is(err, nearclient.ErrMayHaveRun) && *tallies[token] != tally{}
		assert.Equal(f.t, map[bool]tally{true: once}[err == nil || mayHaveRun], *tallies[token], "the user's %s: %v", token, err)
	}
}

func TestALateHelloOfTheSameProxyDoesNotSendItAway(t *testing.T) {
	r := startRig(t, "exec cat")
	current := r.connect("p")
	r.connect("p")
	_, err := current.attach.Wait()
	assert.ErrorIs(t, err, link.Lost, "the proxy would dial again")
}
