package wezterm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"tethermux/internal/near/viewer"
)

// cli never starts a WezTerm server, as `wezterm cli` would if the user's had gone.
func (v *Viewer) cli(ctx context.Context, args ...string) (string, error) {
	return viewer.Tool{Path: v.program}.Run(ctx, append([]string{"cli", "--no-auto-start"}, args...)...)
}

func query[T any](ctx context.Context, v *Viewer, command string) ([]T, error) {
	out, err := v.cli(ctx, command, "--format", "json")
	if err != nil {
		return nil, err
	}
	var rows []T
	if err := json.Unmarshal([]byte(out), &rows); err != nil {
		return nil, fmt.Errorf("cannot read `wezterm cli %s`: %w", command, err)
	}
	return rows, nil
}

type pane struct {
	ID   int         `json:"pane_id"`
	Size viewer.Size `json:"size"`
	TTY  string      `json:"tty_name"`
}

func (v *Viewer) list(ctx context.Context) (map[string]pane, error) {
	rows, err := query[pane](ctx, v, "list")
	panes := make(map[string]pane, len(rows))
	for _, p := range rows {
		panes[strconv.Itoa(p.ID)] = p
	}
	return panes, err
}

type client struct {
	Focused *int `json:"focused_pane_id"`
	Idle    struct {
		Seconds int `json:"secs"`
	} `json:"idle_time"`
}

// focused returns the pane that the client used last is in, or "" if that is not known.
func (v *Viewer) focused(ctx context.Context) string {
	clients, _ := query[client](ctx, v, "list-clients")
	clients = slices.DeleteFunc(clients, func(c client) bool { return c.Focused == nil })
	if len(clients) == 0 {
		return ""
	}
	latest := slices.MinFunc(clients, func(a, b client) int { return cmp.Compare(a.Idle.Seconds, b.Idle.Seconds) })
	return strconv.Itoa(*latest.Focused)
}
