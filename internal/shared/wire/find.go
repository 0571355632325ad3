package wire

import (
	"slices"
	"strings"

	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// LeadName is the word for the lead's pane, whatever its name.
const LeadName = "lead"

// Find returns the pane that the user means by a word: an id, "lead" or a name.
// A pane that has closed is found only if no open one has the name.
func (s Status) Find(word string) (Pane, error) {
	id, err := relay.ParseSurfaceID("%" + strings.TrimPrefix(word, "%"))
	meant := func(p Pane) bool {
		if word == LeadName {
			return p.IsLead()
		}
		return p.ID == id || err != nil && word != "" && p.Name == word
	}
	var found []Pane
	var ids []string
	for _, p := range s.Panes {
		if meant(p) {
			found = append(found, p)
			ids = append(ids, p.ID.String())
		}
	}
	switch len(found) {
	case 0:
	case 1:
		return found[0], nil
	default:
		return Pane{}, fault.New("give the id of one", "%q is ambiguous: it is the name of %s", word, strings.Join(ids, " and "))
	}
	for _, p := range slices.Backward(s.Closed) {
		if meant(p) {
			p.Dead = true
			return p, nil
		}
	}
	return Pane{}, fault.New("`tethermux status` lists the panes, by name or id", "%s has no pane %s", fault.Short(s.Name), word)
}
