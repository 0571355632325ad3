package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/relay"
)

func TestFind(t *testing.T) {
	status := Status{
		Name:   "w",
		Panes:  []Pane{{ID: 0, Name: "boss"}, {ID: 2, Name: "a"}, {ID: 3, Name: "twin"}, {ID: 4, Name: "twin"}, {ID: 5, Name: "lead"}, {ID: 8, Name: "%2"}, {ID: 9}},
		Closed: []Pane{{ID: 1, Name: "a"}, {ID: 6, Name: "old"}, {ID: 7, Name: "old"}},
	}
	for word, want := range map[string]relay.SurfaceID{"lead": 0, "boss": 0, "%2": 2, "2": 2, "a": 2, "%1": 1, "old": 7} {
		got, err := status.Find(word)
		assert.NoError(t, err, word)
		assert.Equal(t, want, got.ID, word)
		assert.Equal(t, want == 1 || want == 7, got.Dead, word)
	}
	for word, want := range map[string]string{"twin": "%3 and %4", "%10": "w has no pane %10", "A": "no pane A", "": "no pane"} {
		_, err := status.Find(word)
		assert.ErrorContains(t, err, want)
	}
}
