package herdr

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

func TestPanesOfOtherTabsAreHidden(t *testing.T) {
	r := newRig(t)
	beside := r.open(wire.Pane{})
	other := r.open(wire.Pane{Window: 1})
	visibility, err := r.v.Look(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{r.lead.Local: false, beside.Local: false, other.Local: true}, visibility.Hidden)
	assert.True(t, visibility.Focused[r.lead.Local])
}
