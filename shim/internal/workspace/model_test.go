package workspace

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/relay"
)

func hooks(m *Model) (names []string) {
	for _, event := range m.TakeEvents() {
		names = append(names, event.Hook)
	}
	return names
}

func TestTheLastPaneTakesItsWindowAndSessions(t *testing.T) {
	m := New()
	first, second := m.NewSession("a", "/", time.Time{}), m.NewSession("b", "/", time.Time{})
	w := addWindow(first, 0, 80, 24)
	second.LinkWindow(w, 5)
	m.Marked = w.Active
	m.TakeEvents()

	w.Active.Close()
	assert.Equal(t, []string{"session-closed", "window-unlinked", "session-closed", "window-unlinked"}, hooks(m))
	assert.False(t, w.Alive() || first.Alive() || second.Alive() || m.HasChanges())
	assert.Nil(t, m.Marked)
	assert.Nil(t, m.Latest())
}

func TestAGroupSharesWindowsButNotTheCurrentOne(t *testing.T) {
	m := New()
	first, second := m.NewSession("a", "/", time.Time{}), m.NewSession("b", "/", time.Time{})
	addWindow(first, 0, 80, 24)
	second.Join(first)
	w := addWindow(second, 1, 80, 24)
	first.WinlinkOf(w).Select()
	assert.Equal(t, []int{1, 0}, []int{first.Current.Index, second.Current.Index})
	assert.False(t, first.Current.Shared())

	first.Release()
	assert.Equal(t, []*Session{second}, m.Sessions())
	assert.Len(t, second.Winlinks, 2)
}

func TestMakeRoomStopsAtTheFirstGap(t *testing.T) {
	s := New().NewSession("", "/", time.Time{})
	for id := range relay.SurfaceID(4) {
		addWindow(s, id, 80, 24)
	}
	s.Winlinks[3].Index = 7
	require.NoError(t, s.MakeRoom(1))
	var indexes []int
	for _, winlink := range s.Winlinks {
		indexes = append(indexes, winlink.Index)
	}
	assert.Equal(t, []int{0, 2, 3, 7}, indexes)
	assert.Equal(t, 1, s.FreeIndex())
}

func TestOnlyWhatChangedIsReported(t *testing.T) {
	w := windowOf(3, 80, 24)
	m := w.model
	addWindow(w.LatestWinlink().Session, 9, 80, 24)
	m.TakeChanges()
	m.TakeResized()

	w.Panes[1].MoveBorder(Down, 1)
	panes, windows := m.TakeChanges()
	assert.Empty(t, panes)
	assert.Equal(t, []*Window{w}, windows)
	assert.Equal(t, w.Panes[1:], m.TakeResized())
}

func TestTheBufferLimitSparesNamedBuffers(t *testing.T) {
	var b Buffers
	b.Set(&Buffer{Name: "buffer1"})
	for range 4 {
		b.Add(&Buffer{}, 2, func(*Buffer) bool { return true })
	}
	var names []string
	for buffer := range b.All() {
		names = append(names, buffer.Name)
	}
	assert.Equal(t, []string{"buffer4", "buffer3", "buffer1"}, names)
}

func TestOverlayHoldsOnlyWhatCommandsSet(t *testing.T) {
	global := Environment{"BOTH": {Value: "global"}, "BACK": {Value: "global"}, "HIDDEN": {Value: "x", Hidden: true}}
	global.Copy([]string{"COPIED=1", "UNSET=1"})
	global.Unset("UNSET")
	session := Environment{"BOTH": {Value: "own"}, "BACK": {Value: "own"}, "REMOVED": {Removed: true}}
	session.Unset("BACK")
	assert.Equal(t, []string{"BACK=global", "BOTH=own", "HIDDEN", "REMOVED", "UNSET"}, global.Overlay(session))
	assert.Equal(t, []string{"BACK=global", "BOTH=global", "COPIED=1"}, global.Entries())
}
