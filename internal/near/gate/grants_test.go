package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/shared/wire"
)

func TestPanesAreShownAheadOfALongJournal(t *testing.T) {
	r := newRig(t)
	feed := r.connect(t)
	feed.Preview(welcomeWith(0, 2, 9).Held)
	r.settle()
	assert.Equal(t, changes{"granted %0 /bin/tethermux", "granted %2 /bin/tethermux", "granted %9 /bin/tethermux"}, r.changes)
	assert.Contains(t, string(r.log.text(t)), previewed)

	r.changes = nil
	for _, e := range []wire.Entry{decided(split(1, 1)), happened(2, wire.Closed, 1), decided(split(3, 2))} {
		feed.tell(e)
	}
	feed.tell(live(3))
	require.NoError(t, r.Close())
	assert.Equal(t, changes{"released %1 with 1", "released %9"}, r.changes, "pane 9 had no entry")
}

func TestThePolicyLimitsWhatIsShownAhead(t *testing.T) {
	for want, change := range map[int]func(*authz.Policy){
		3: func(p *authz.Policy) { p.MaxPanes = 3 },
		1: func(p *authz.Policy) { p.WhenDetached = authz.DetachedDeny },
	} {
		r := newRig(t)
		feed := r.connect(t)
		r.settle()
		change(&r.decider.policies.Given[0])
		r.decider.policies.MostPanes = r.decider.policies.current().MaxPanes
		feed.Preview(welcomeWith(span(0, 100)...).Held)
		assert.ErrorContains(t, r.Close(), "the journal was still arriving")
		assert.Len(t, r.changes, want)
	}
}

func TestBridgesFollowTheExecutable(t *testing.T) {
	r := newRig(t)
	r.options.Executable = func() (string, error) { return "/copy", nil }
	feed := r.connect(t)
	feed.tell(split(1, 1))
	require.NoError(t, r.Close())
	assert.Equal(t, changes{"granted %0 /bin/tethermux", "granted %0 /copy", "granted %1 /copy"}, r.changes)
	assert.Contains(t, string(r.log.text(t)), `"bridge":["/copy",`)
}
