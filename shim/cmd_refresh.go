package shim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

func refreshClient(c *call) error {
	changes := slices.ContainsFunc([]byte("ABCfF"), c.has)
	if changes {
		if err := c.script.takeTurn(); err != nil {
			return err
		}
	}
	chosen, err := c.findClient('t')
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc([]byte("cDlLRU"), c.has):
		return c.refuse("the visible part of a window and the clipboard belong to the local terminal")
	case !changes:
		return nil
	case chosen.control == nil && slices.ContainsFunc([]byte("ABC"), c.has):
		return errors.New("not a control client")
	}
	flags, err := c.clientFlags(chosen, c.value('F')+","+c.value('f'))
	if err != nil {
		return err
	}
	apply := func() error {
		c.server.setFlags(chosen, flags)
		return c.refreshControl(chosen)
	}
	if chosen == c.script.attached && !c.has('C') {
		return apply()
	}
	return c.attempt(chosen.session.Current.Window.Active, relay.Equalize{}, apply)
}

// refreshControl answers -A, -B and -C.
func (c *call) refreshControl(chosen *client) error {
	for _, value := range c.parsed.All('A') {
		id, state, _ := strings.Cut(value, ":")
		number, err := relay.ParseSurfaceID(id)
		pane := c.server.model.PaneNumbered(number)
		if err != nil || pane == nil {
			return errors.New("can't find pane: " + id)
		}
		known := c.server.streamOf(chosen.control, pane).setState(state)
		if !known {
			return errors.New("bad pane state: " + state)
		}
	}
	for _, value := range c.parsed.All('B') {
		if err := chosen.control.subscribe(value); err != nil {
			return err
		}
	}
	if !c.has('C') {
		return nil
	}
	return c.server.sizeControl(chosen, c.value('C'))
}

// sizeControl takes WxH for the client, @window:WxH for one window, or @window: to undo that.
func (s *Server) sizeControl(c *client, value string) error {
	window, text, single := strings.Cut(value, ":")
	if !single {
		size, err := parseSize(value)
		if err == nil {
			c.Cols = size[0]
			c.Rows = size[1]
		}
		return err
	}
	id, err := strconv.Atoi(strings.TrimPrefix(window, "@"))
	switch {
	case err != nil || window[0] != '@':
		return errBadSize
	case text == "":
		delete(c.control.windowSizes, id)
		return nil
	case s.model.Window(id) == nil:
		return fmt.Errorf("can't find window: %s", window)
	}
	size, err := parseSize(text)
	if err == nil {
		c.control.windowSizes[id] = size
	}
	return err
}

var errBadSize = errors.New("bad size argument")

func parseSize(text string) (extents, error) {
	width, height, _ := strings.Cut(strings.Replace(text, ",", "x", 1), "x")
	cols, badWidth := strconv.Atoi(width)
	rows, badHeight := strconv.Atoi(height)
	switch {
	case badWidth != nil || badHeight != nil:
		return extents{}, errBadSize
	case min(cols, rows) < 1 || max(cols, rows) > workspace.MaxSize:
		return extents{}, errors.New("size too small or too big")
	}
	return extents{cols, rows}, nil
}
