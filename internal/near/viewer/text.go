package viewer

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const maxStyleWords = 16

// label makes far text fit for any multiplexer to keep.
func label(text string) string { return fault.Label(fault.Short(text)) }

var styleWord = sync.OnceValue(func() *regexp.Regexp {
	const colour = `default|(bright)?(black|red|green|yellow|blue|magenta|cyan|white)|colour(1?[0-9]?[0-9]|2[0-4][0-9]|25[0-5])|#[0-9a-f]{6}`
	return regexp.MustCompile(`^([fb]g=(` + colour + `)|bold|dim|italics|reverse|underscore)$`)
})

// Style keeps only the colours and plain attributes of a tmux style. tmux expands formats in a
// style, and a format can run a command.
func Style(style string) string {
	var kept []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(fault.Short(style)), func(r rune) bool { return r == ',' || r == ' ' }) {
		word = strings.Replace(word, "=color", "=colour", 1)
		if len(kept) < maxStyleWords && styleWord().MatchString(word) {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, ",")
}

// cleanPane also drops what no viewer shows, so that a change to it wakes nothing.
func cleanPane(p wire.Pane) wire.Pane {
	p.Title = label(p.Title)
	p.Command = label(p.Command)
	p.Name = label(p.Name)
	agent := p.Agent.Clean()
	p.Agent = agentstate.Status{State: agent.State, Kind: agent.Kind, Message: label(agent.Message), Exited: agent.Exited}
	p.BorderStyle = Style(p.BorderStyle)
	p.ActiveBorderStyle = Style(p.ActiveBorderStyle)
	p.WindowStyle = Style(p.WindowStyle)
	if !slices.Contains([]relay.Direction{relay.Left, relay.Right, relay.Up, relay.Down}, p.Direction) {
		p.Direction = ""
	}
	p.Started, p.Active = 0, 0
	return p
}

func cleanWindow(w wire.Window) wire.Window {
	w.Name = label(w.Name)
	w.Session = label(w.Session)
	w.Layout = Prune(w.Layout, func(id relay.SurfaceID) bool { return id >= 0 })
	if w.Zoomed != nil {
		w.Zoomed = new(*w.Zoomed)
	}
	if w.BorderStatus != "top" && w.BorderStatus != "bottom" {
		w.BorderStatus = ""
	}
	return w
}
