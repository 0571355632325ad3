package workspace

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// maxLayoutDepth bounds the parser's recursion; each level of a real layout takes two cells of a window.
const maxLayoutDepth = 1000

var errLayout = errors.New("invalid layout")

// Layout returns the window's layout string, ignoring zoom.
func (w *Window) Layout() string { return w.Root.layout() }

// VisibleLayout returns the layout string of what is shown.
func (w *Window) VisibleLayout() string {
	if w.Zoomed {
		return (&Cell{Cols: w.Cols, Rows: w.Rows, Pane: w.Active}).layout()
	}
	return w.Layout()
}

func (c *Cell) layout() string {
	body := string(c.appendTo(nil))
	return fmt.Sprintf("%04x,%s", checksum(body), body)
}

func (c *Cell) appendTo(text []byte) []byte {
	text = fmt.Appendf(text, "%dx%d,%d,%d", c.Cols, c.Rows, c.X, c.Y)
	if len(c.Children) == 0 {
		return fmt.Appendf(text, ",%d", int(c.Pane.Number))
	}
	text = append(text, "{["[c.Axis])
	for _, child := range c.Children {
		text = append(child.appendTo(text), ',')
	}
	text[len(text)-1] = "}]"[c.Axis]
	return text
}

func checksum(body string) uint16 {
	var sum uint16
	for _, b := range []byte(body) {
		sum = bits.RotateLeft16(sum, -1) + uint16(b)
	}
	return sum
}

// SetLayout applies a layout string, and its size, to the panes in order. Cells to spare are closed from the end.
func (w *Window) SetLayout(text string) error {
	root, err := parseLayout(text)
	if err != nil {
		return fmt.Errorf("%w: %s", err, text)
	}
	cells := root.leaves(nil)
	panes := w.Panes
	if len(panes) > len(cells) {
		panes = slices.DeleteFunc(slices.Clone(panes), func(p *Pane) bool { return p.cell == nil })
	}
	if len(panes) > len(cells) {
		return fmt.Errorf("have %d panes but need %d: %s", len(panes), len(cells), text)
	}
	w.Root = root
	w.Cols = root.Cols
	w.Rows = root.Rows
	for _, spare := range slices.Backward(cells[len(panes):]) {
		w.removeCell(spare)
	}
	for i, p := range panes {
		cells[i].setPane(p)
	}
	w.layoutChanged()
	return nil
}

func parseLayout(text string) (*Cell, error) {
	sum, body, _ := strings.Cut(text, ",")
	if want, err := strconv.ParseUint(sum, 16, 16); err != nil || len(sum) != 4 || uint16(want) != checksum(body) {
		return nil, errLayout
	}
	parser := layoutParser{rest: body}
	root := parser.cell(0)
	if root == nil || parser.rest != "" {
		return nil, errLayout
	}
	// Old versions of tmux wrote a wrong size for the root, so its children decide.
	if len(root.Children) > 0 && root.span() != *root.extent(root.Axis) {
		last := root.Children[len(root.Children)-1]
		root.Cols, root.Rows = last.Cols, last.Rows
		*root.extent(root.Axis) = root.span()
	}
	if !root.consistent() {
		return nil, errors.New("size mismatch after applying layout")
	}
	return root, nil
}

// span is the extent that c's children and their borders take.
func (c *Cell) span() int {
	total := -1
	for _, child := range c.Children {
		total += *child.extent(c.Axis) + 1
	}
	return total
}

func (c *Cell) consistent() bool {
	cross := Down - c.Axis
	for _, child := range c.Children {
		if *child.extent(cross) != *c.extent(cross) || !child.consistent() {
			return false
		}
	}
	return min(c.Cols, c.Rows) >= 1 && max(c.Cols, c.Rows) <= MaxSize && (len(c.Children) == 0 || c.span() == *c.extent(c.Axis))
}

type layoutParser struct{ rest string }

// cell reads WxH,X,Y and then a pane id, children or nothing. It returns nil for bad text.
func (p *layoutParser) cell(depth int) *Cell {
	c := &Cell{}
	if depth > maxLayoutDepth || !p.number("", &c.Cols) || !p.number("x", &c.Rows) || !p.number(",", &c.X) || !p.number(",", &c.Y) {
		return nil
	}
	if before := p.rest; !p.number(",", new(int)) || p.skip("x") {
		p.rest = before
	}
	closer := "}"
	if p.skip("[") {
		c.Axis = Down
		closer = "]"
	} else if !p.skip("{") {
		return c
	}
	for more := true; more; more = p.skip(",") {
		child := p.cell(depth + 1)
		if child == nil {
			return nil
		}
		c.add(child)
	}
	switch {
	case !p.skip(closer):
		return nil
	case len(c.Children) == 1:
		c = c.Children[0]
		c.parent = nil
	}
	return c
}

func (p *layoutParser) skip(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *layoutParser) number(prefix string, into *int) bool {
	if !p.skip(prefix) {
		return false
	}
	rest := strings.TrimLeft(p.rest, "0123456789")
	n, err := strconv.ParseInt(p.rest[:len(p.rest)-len(rest)], 10, 32)
	p.rest = rest
	*into = int(n)
	return err == nil
}
