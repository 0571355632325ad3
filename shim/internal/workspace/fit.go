package workspace

// Fit is Resize, except that it does nothing, and so sets off no hook, if the size would stay as it is.
func (w *Window) Fit(cols, rows int) {
	for axis, size := range [...]int{Across: cols, Down: rows} {
		if w.resizeChange(Axis(axis), size) != 0 {
			w.Resize(cols, rows)
			return
		}
	}
}

// resizeChange is how far the window can go towards a size.
func (w *Window) resizeChange(axis Axis, size int) int {
	return max(min(size, MaxSize)-*w.Root.extent(axis), -w.shrinkRoom(w.Root, axis))
}

// FillWindow gives a pane that a zoom hides the window's size, until the zoom ends.
func (p *Pane) FillWindow() {
	w := p.Window
	p.X = 0
	p.Y = 0
	p.Cols = w.Cols
	p.Rows = w.Rows
	w.model.resized[p] = struct{}{}
}
