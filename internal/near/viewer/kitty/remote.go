package kitty

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/fault"
)

const (
	opening = "\x1bP@kitty-cmd"
	closing = "\x1b\\"
	// maxReply allows for a listing of hundreds of windows, each with its environment.
	maxReply = 32 << 20
)

// request claims an old version, because kitty refuses a newer one than its own.
type request struct {
	Command string  `json:"cmd"`
	Version [3]int  `json:"version"`
	Payload payload `json:"payload"`
}

// payload has the fields of every command used. kitty ignores those that it does not know.
type payload struct {
	Match string `json:"match,omitempty"`
	Title string `json:"title,omitempty"`
	// Temporary lets the program in the window set the title again.
	Temporary bool `json:"temporary,omitempty"`

	Args      []string `json:"args,omitempty"`
	Type      string   `json:"type,omitempty"`
	Location  string   `json:"location,omitempty"`
	KeepFocus bool     `json:"keep_focus,omitempty"`
	NextTo    string   `json:"next_to,omitempty"` // since 0.40
	Bias      float64  `json:"bias,omitempty"`    // since 0.36
}

// refusal is kitty's answer to a command that it could not carry out.
type refusal string

func (r refusal) Error() string { return "kitty: " + fault.Short(string(r)) }

// call speaks to the socket directly, since `kitty @` takes a tenth of a second to start.
func (v *Viewer) call(ctx context.Context, command string, p payload) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, v.network, v.address)
	if err != nil {
		return "", fmt.Errorf("cannot reach kitty: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	body, err := json.Marshal(request{Command: command, Version: [3]int{0, 26, 0}, Payload: p})
	if err == nil {
		_, err = io.WriteString(conn, opening+string(body)+closing)
	}
	if err == nil {
		// JSON has no raw escape character, so the second one ends the reply.
		reader := bufio.NewReader(io.LimitReader(conn, maxReply))
		_, err = reader.Discard(len(opening))
		if err == nil {
			body, err = reader.ReadBytes(closing[0])
		}
	}
	var reply struct {
		OK    bool            `json:"ok"`
		Data  json.RawMessage `json:"data"`
		Error string          `json:"error"`
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimSuffix(body, []byte(closing[:1])), &reply)
	}
	if err != nil {
		return "", fmt.Errorf("no answer from kitty to %s: %w", command, cmp.Or(ctx.Err(), err))
	}
	if !reply.OK {
		return "", refusal(reply.Error)
	}
	var text string
	if json.Unmarshal(reply.Data, &text) != nil {
		text = strings.TrimSpace(string(reply.Data))
	}
	return text, nil
}

// window is what kitty calls a pane.
type window struct {
	ID      int  `json:"id"`
	Columns int  `json:"columns"`
	Lines   int  `json:"lines"`
	Focused bool `json:"is_focused"`

	layout string
	// hasKeyboard is true for the one window that the keyboard goes to.
	hasKeyboard bool
	// behindTab is true if another tab is known to be in front of this window's.
	behindTab bool
}

type tab struct {
	Focused bool `json:"is_focused"`
	// Active is missing in older versions.
	Active  bool     `json:"is_active"`
	Layout  string   `json:"layout"`
	Windows []window `json:"windows"`
}

func (t tab) inFront() bool { return t.Active || t.Focused }

func (v *Viewer) list(ctx context.Context) (map[string]window, error) {
	text, err := v.call(ctx, "ls", payload{})
	if err != nil {
		return nil, err
	}
	var osWindows []struct {
		Focused bool  `json:"is_focused"`
		Tabs    []tab `json:"tabs"`
	}
	if err := json.Unmarshal([]byte(text), &osWindows); err != nil {
		return nil, fmt.Errorf("cannot read kitty's list of windows: %w", err)
	}
	windows := map[string]window{}
	for _, osWindow := range osWindows {
		frontKnown := slices.ContainsFunc(osWindow.Tabs, tab.inFront)
		for _, tab := range osWindow.Tabs {
			for _, w := range tab.Windows {
				w.layout = tab.Layout
				w.behindTab = frontKnown && !tab.inFront()
				w.hasKeyboard = osWindow.Focused && tab.Focused && w.Focused
				windows[strconv.Itoa(w.ID)] = w
			}
		}
	}
	return windows, nil
}
