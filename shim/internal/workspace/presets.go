package workspace

import (
	"slices"
	"strings"

	"tethermux/shim/internal/options"
)

// Preset is one of the five named layouts.
type Preset int

// The presets, in the order of next-layout.
const (
	EvenHorizontal Preset = iota + 1
	EvenVertical
	MainHorizontal
	MainVertical
	Tiled
)

var presetNames = [...]string{"", "even-horizontal", "even-vertical", "main-horizontal", "main-vertical", "tiled"}

func (p Preset) String() string { return presetNames[p] }

// FindPreset returns the one preset whose name starts with prefix.
func FindPreset(prefix string) (Preset, bool) {
	var found Preset
	for p := EvenHorizontal; p <= Tiled; p++ {
		if strings.HasPrefix(p.String(), prefix) {
			if found != 0 {
				return 0, false
			}
			found = p
		}
	}
	return found, found != 0
}

// Preset returns the preset that is steps (-1, 0 or 1) from the last one applied. It is 0 if there is none.
func (w *Window) Preset(steps int) Preset {
	switch next := Preset(w.preset + steps); {
	case steps < 0 && next < EvenHorizontal:
		return Tiled
	case next > Tiled:
		return EvenHorizontal
	default:
		return next
	}
}

// Arrange applies a preset. Panes that had no room join it, in order, as far as it has room for them.
func (w *Window) Arrange(preset Preset) {
	w.preset = int(preset)
	panes := w.presetPanes(preset)
	if len(panes) > 1 {
		switch preset {
		case EvenHorizontal:
			w.Root = w.line(&Cell{Cols: w.Cols, Rows: w.Rows}, Across, panes)
		case EvenVertical:
			w.Root = w.line(&Cell{Cols: w.Cols, Rows: w.Rows}, Down, panes)
		case MainHorizontal:
			w.Root = w.mainAndRest(Down, panes)
		case MainVertical:
			w.Root = w.mainAndRest(Across, panes)
		case Tiled:
			w.Root = w.tiles(panes)
		}
		w.Cols, w.Rows = w.Root.Cols, w.Root.Rows
	}
	w.layoutChanged()
}

// presetPanes returns the panes for a preset. Those in the layout stay, even if the window has to grow for them.
func (w *Window) presetPanes(preset Preset) []*Pane {
	room := w.capacity(preset) - len(w.Root.leaves(nil))
	return slices.DeleteFunc(slices.Clone(w.Panes), func(p *Pane) bool {
		if p.cell != nil {
			return false
		}
		room--
		return room < 0
	})
}

func (w *Window) capacity(preset Preset) int {
	across, down := (w.Cols+1)/2, (w.Rows+1)/2
	if w.titled(w.Root) {
		down = w.Rows / 2
	}
	switch {
	case preset == EvenHorizontal:
		return across
	case preset == EvenVertical:
		return down
	case preset == MainHorizontal && down > 1:
		return 1 + across
	case preset == MainVertical && across > 1:
		return 1 + down
	case preset == Tiled:
		return min(down, across+1) * min(down, across)
	}
	return 1
}

// line fills c with panes of equal size, growing it if they need more room.
func (w *Window) line(c *Cell, axis Axis, panes []*Pane) *Cell {
	if len(panes) == 1 {
		c.setPane(panes[0])
		return c
	}
	c.Axis = axis
	*c.extent(axis) = max(*c.extent(axis), 2*len(panes)-1)
	for _, p := range panes {
		child := c.add(&Cell{Cols: c.Cols, Rows: c.Rows})
		*child.extent(axis) = 1
		child.setPane(p)
	}
	for i, size := range w.equalSizes(c) {
		*c.Children[i].extent(axis) = size
	}
	return c
}

// mainAndRest puts the first pane and a line of the others one after the other along an axis.
func (w *Window) mainAndRest(axis Axis, panes []*Pane) *Cell {
	root := &Cell{Cols: w.Cols, Rows: w.Rows, Axis: axis}
	cross := Down - axis
	mainSize, restSize := w.mainSizes(axis, *root.extent(axis)-1)
	*root.extent(axis) = mainSize + 1 + restSize
	*root.extent(cross) = max(*root.extent(cross), 2*(len(panes)-1)-1)

	first := root.add(&Cell{Cols: root.Cols, Rows: root.Rows})
	rest := root.add(&Cell{Cols: root.Cols, Rows: root.Rows})
	*first.extent(axis), *rest.extent(axis) = mainSize, restSize
	first.setPane(panes[0])
	w.line(rest, cross, panes[1:])
	return root
}

func (w *Window) mainSizes(axis Axis, room int) (first, rest int) {
	dimension, fallback := "width", 80
	if axis == Down {
		dimension = "height"
		fallback = 24
	}
	first, err := ParseExtent(w.Options.String("main-pane-"+dimension), room, room)
	if err != nil {
		first = fallback
	}
	first = max(first, 1)
	if first+1 >= room {
		return max(room-1, 1), 1
	}
	rest, err = ParseExtent(w.Options.String("other-pane-"+dimension), room, room)
	if err != nil || rest == 0 || room-rest < first {
		return first, room - first
	}
	return room - rest, rest
}

// ParseExtent reads a number of cells, up to limit, or a percentage of whole. Its errors are options.ParseNumber's.
func ParseExtent(text string, whole, limit int) (int, error) {
	if digits, ok := strings.CutSuffix(text, "%"); ok {
		percent, err := options.ParseNumber(digits, 0, 100)
		return whole * int(percent) / 100, err
	}
	n, err := options.ParseNumber(text, 0, int64(limit))
	return int(n), err
}

func (w *Window) tiles(panes []*Pane) *Cell {
	rows, columns := 1, 1
	for rows*columns < len(panes) {
		if rows == columns {
			rows++
		} else {
			columns++
		}
	}
	width, height := max((w.Cols-columns+1)/columns, 1), max((w.Rows-rows+1)/rows, 1)
	root := &Cell{Cols: max(w.Cols, (width+1)*columns-1), Rows: max(w.Rows, (height+1)*rows-1), Axis: Down}
	for line := range slices.Chunk(panes, columns) {
		row := root.add(&Cell{Cols: root.Cols, Rows: height})
		if len(line) == 1 {
			row.setPane(line[0])
			continue
		}
		for _, p := range line {
			row.add(&Cell{Cols: width, Rows: height}).setPane(p)
		}
		row.Children[len(line)-1].Cols += root.Cols - ((width+1)*len(line) - 1)
	}
	w.resizeCell(root.Children[rows-1], Down, root.Rows-((height+1)*rows-1))
	return root
}
