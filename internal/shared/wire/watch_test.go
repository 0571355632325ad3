package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNewsHasOnlyWhatChanged(t *testing.T) {
	before := Status{Panes: []Pane{{ID: 0}, {ID: 3, Title: "old"}, {ID: 4}, {ID: 5}}, Closed: []Pane{{ID: 2}, {ID: 1}}}
	now := Status{Attached: true, Panes: []Pane{{ID: 0}, {ID: 3, Title: "new"}, {ID: 5}, {ID: 6}}, Closed: []Pane{{ID: 1}, {ID: 4, Dead: true}}}

	news := now.Since(before)
	assert.Equal(t, []Pane{{ID: 3, Title: "new"}, {ID: 6}}, news.Panes)
	assert.Equal(t, []Pane{{ID: 4, Dead: true}}, news.Closed)
	assert.Equal(t, now, before.After(news))
	assert.Equal(t, now, before.After(News{Status: now}))
	assert.Equal(t, before, Status{}.After(before.Since(Status{})))
}
