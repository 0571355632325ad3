package shim

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

func layoutCommands() []command {
	return []command{{
		name: "select-layout", alias: "selectl", flags: "Enopt:", max: 1, target: paneTarget,
		usage: "[-Enop] [-t target-pane] [layout-name]",
		run:   selectLayout,
	}, {
		name: "next-layout", alias: "nextl", flags: "t:", usage: "[-t target-window]", target: windowTarget,
		run: func(c *call) error { return c.layOut(c.window.Preset(1).String()) },
	}, {
		name: "previous-layout", alias: "prevl", flags: "t:", usage: "[-t target-window]", target: windowTarget,
		run: func(c *call) error { return c.layOut(c.window.Preset(-1).String()) },
	}, {
		name: "resize-pane", alias: "resizep", flags: "DLMRTt:Ux:y:Z", max: 1, target: paneTarget,
		usage: "[-DLMRTUZ] [-x width] [-y height] [-t target-pane] [adjustment]",
		note:  "Viewers follow the proportions, and set the cells. -T is refused.",
		run:   resizePane,
	}, {
		name: "resize-window", alias: "resizew", flags: "aADLRt:Ux:y:", max: 1, target: windowTarget,
		usage: "[-aADLRU] [-x width] [-y height] [-t target-window] [adjustment]",
		note:  "A pane that a viewer shows keeps the viewer's size.",
		run:   resizeWindow,
	}, {
		name: "rotate-window", alias: "rotatew", flags: "Dt:UZ", usage: "[-DUZ] [-t target-window]", target: windowTarget,
		run: func(c *call) error {
			return c.change(c.pane, relay.Equalize{}, func() {
				unzoomed(c.window, c.has('Z'), func() { c.window.Rotate(c.has('D')) })
				c.script.current = atWinlink(c.winlink)
			})
		},
	}}
}

func selectLayout(c *call) error {
	switch {
	case c.has('n'):
		return c.layOut(c.window.Preset(1).String())
	case c.has('p'):
		return c.layOut(c.window.Preset(-1).String())
	case c.has('E'):
		return c.change(c.pane, relay.Equalize{}, func() { spread(c.pane) })
	case len(c.args) > 0:
		return c.layOut(c.args[0])
	}
	layout := c.window.Preset(0).String()
	if c.has('o') {
		layout = c.window.Previous
	}
	if layout == "" {
		return c.change(c.pane, relay.Equalize{}, func() {
			c.window.Zoom(false)
			c.window.Previous = c.window.Layout()
		})
	}
	return c.layOut(layout)
}

func (c *call) layOut(layout string) error {
	return c.attempt(c.pane, relay.Equalize{Layout: layout}, func() error { return applyLayout(c.window, layout) })
}

// applyLayout takes a preset's name or a layout string.
func applyLayout(w *workspace.Window, layout string) error {
	w.Zoom(false)
	before, cols, rows := w.Layout(), w.Cols, w.Rows
	if preset, ok := workspace.FindPreset(layout); ok {
		w.Arrange(preset)
	} else if err := w.SetLayout(layout); err != nil {
		return err
	}
	if (w.Cols != cols || w.Rows != rows) && w.Options.String("window-size") == "manual" {
		w.Resize(cols, rows)
	}
	w.Previous = before
	return nil
}

func spread(p *workspace.Pane) {
	p.Window.Zoom(false)
	p.Window.Previous = p.Window.Layout()
	p.Spread()
}

// adjustment reads the optional number of cells.
func (c *call) adjustment() (int, error) {
	if len(c.args) == 0 {
		return 1, nil
	}
	n, err := options.ParseNumber(c.args[0], 1, math.MaxInt32)
	if err != nil {
		return 0, fmt.Errorf("adjustment %w", err)
	}
	return int(n), nil
}

// extents is a size for each axis, or -1 where none was given.
type extents [2]int

// paneExtents reads a width and height, each in cells or as a percentage of the window.
func paneExtents(w *workspace.Window, request relay.Resize) (extents, error) {
	sizes := extents{-1, -1}
	for axis, size := range [...]relay.Size{request.Width, request.Height} {
		if size == "" {
			continue
		}
		var err error
		if sizes[axis], err = workspace.ParseExtent(string(size), [...]int{w.Cols, w.Rows}[axis], math.MaxInt32); err != nil {
			return sizes, fmt.Errorf("%s %w", [...]string{"width", "height"}[axis], err)
		}
	}
	return sizes, nil
}

func (e extents) apply(p *workspace.Pane) {
	p.Window.Zoom(false)
	for axis, size := range e {
		if size >= 0 {
			p.ResizeTo(workspace.Axis(axis), size)
		}
	}
}

func resizePane(c *call) error {
	switch {
	case c.has('T'):
		return c.refuse("-T would pull history back onto the screen, which a viewer's terminal cannot do")
	case c.has('M'):
		return nil // tmux also does nothing when no mouse event has led to the command.
	case c.has('Z'):
		return c.change(c.pane, relay.Resize{}, func() {
			zoom := !c.window.Zoomed && len(c.window.Panes) > 1
			if zoom {
				c.pane.Select()
			}
			c.window.Zoom(zoom)
		})
	}
	cells, err := c.adjustment()
	if err != nil {
		return err
	}
	asked := func(flag byte) relay.Size {
		if c.has(flag) {
			return relay.Size(cmp.Or(c.value(flag), "none"))
		}
		return ""
	}
	sizes, err := paneExtents(c.window, relay.Resize{Width: asked('x'), Height: asked('y')})
	if err != nil {
		return err
	}
	return c.change(c.pane, relay.Resize{Width: sizes.cells(0), Height: sizes.cells(1)}, func() {
		sizes.apply(c.pane)
		if side := c.side(); side != "" {
			c.pane.MoveBorder(towards(side, cells))
		}
	})
}

func (e extents) cells(axis workspace.Axis) relay.Size {
	if e[axis] < 0 {
		return ""
	}
	return relay.Size(fmt.Sprint(e[axis]))
}

// towards returns the axis of a side, and cells with the sign that leads there.
func towards(side relay.Direction, cells int) (workspace.Axis, int) {
	if side == relay.Left || side == relay.Up {
		cells = -cells
	}
	return workspace.Split{Direction: side}.Axis(), cells
}

func resizeWindow(c *call) error {
	cells, err := c.adjustment()
	if err != nil {
		return err
	}
	size := extents{c.window.Cols, c.window.Rows}
	for axis, name := range [...]string{"width", "height"} {
		if text, ok := c.parsed.Lookup("xy"[axis]); ok {
			n, err := options.ParseNumber(text, 1, workspace.MaxSize)
			if err != nil {
				return errors.New(name + " " + err.Error())
			}
			size[axis] = int(n)
		}
	}
	if side := c.side(); side != "" {
		if axis, change := towards(side, cells); size[axis]+change >= 0 {
			size[axis] += change
		}
	}
	if c.has('A') || c.has('a') {
		size[0], size[1] = c.server.windowSize(c.session)
	}
	return c.change(c.pane, relay.Equalize{}, func() {
		c.window.Options.Put("window-size", "manual")
		c.window.Resize(size[0], size[1])
	})
}
