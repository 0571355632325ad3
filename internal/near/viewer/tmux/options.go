package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
)

// borderFormat stands in for the far side's, which could run a command here. The label is not the
// pane's title, which its program can replace at any moment.
const borderFormat = "#[bold]#{?#{@tethermux-blocked},#[fg=yellow],}#{?pane_active,#[reverse],} #{@tethermux-label} #[default]" +
	"#{?window_zoomed_flag,#{@tethermux-others},}"

// releasedBorderFormat is the one that the first release set.
const releasedBorderFormat = "#[bold]#{?pane_active,#[reverse],} #{q/h:pane_title} #[default]"

// tmux has one border style for a whole window, but expands it for each pane. So the window's
// style reads a user option of the pane, and where there is none, the style that it replaced.
var borderStyles = [...]struct {
	option, perPane, replaced string
	of                        func(*viewer.Pane) string
}{
	{"pane-border-style", "@tethermux-border", "@tethermux-was-border", func(p *viewer.Pane) string { return p.BorderStyle }},
	{"pane-active-border-style", "@tethermux-active", "@tethermux-was-active", func(p *viewer.Pane) string { return p.ActiveBorderStyle }},
}

// overrides is the options that we have set on one pane or window.
type overrides struct {
	// fresh is true for what we made, where there is no value of the user's to save.
	fresh bool
	sent  map[string]string
	undo  map[string]command
}

// target is a pane (scope -p) or a window (-w).
type target struct{ scope, id string }

// override adds to c what gives an option the value, or the user's own if that is "".
func (v *Viewer) override(ctx context.Context, c *change, o *overrides, t target, name, value string) error {
	if value == o.sent[name] {
		return nil
	}
	if o.sent == nil {
		o.sent = map[string]string{}
		o.undo = map[string]command{}
	}
	set := func(value string) command { return command{"set-option", t.scope, "-t", t.id, "--", name, value} }
	if o.undo[name] == nil {
		undo := command{"set-option", t.scope, "-u", "-t", t.id, name}
		if !o.fresh && !strings.HasPrefix(name, "@tethermux-") {
			was, err := v.run(ctx, command{"show-options", t.scope, "-qv", "-t", t.id, name})
			if err != nil {
				return err
			}
			// What a killed tethermux left behind is not the user's.
			if was != "" && !strings.Contains(was, "@tethermux-") && was != releasedBorderFormat+"\n" {
				undo = set(strings.TrimSuffix(was, "\n"))
			}
		}
		o.undo[name] = undo
	}
	next := o.undo[name]
	if value != "" {
		next = set(value)
	}
	c.add(func() { o.sent[name] = value }, next)
	return nil
}

func (o *overrides) restore() (batch []command) {
	for _, undo := range o.undo {
		batch = append(batch, undo)
	}
	return batch
}

// syncPane gives a pane its title and colours.
func (v *Viewer) syncPane(ctx context.Context, c *change, s *viewer.Scene, p *viewer.Pane) error {
	sent := v.panes[p.Local]
	// With no title, the pane would keep tmux's default: the name of this machine.
	if title := fault.Label(cmp.Or(p.Title, s.Workspace)); title != sent.title && (title != "" || p.Local != v.home) {
		c.add(func() { sent.title = title }, setTitle(p.Local, title))
	}
	options := map[string]string{"window-style": p.WindowStyle, "@tethermux-label": fault.Label(p.Label()), "@tethermux-blocked": ""}
	if p.Agent.State == agentstate.Blocked {
		options["@tethermux-blocked"] = "1"
	}
	for _, style := range borderStyles {
		options[style.perPane] = style.of(p)
	}
	if p.Local != v.home {
		// Or a pane would outlive its bridge, should the proxy be killed.
		options["remain-on-exit"] = "off"
	}
	// Before 3.3 this would set the format for the user's panes too.
	if v.since(3, 3) {
		options["pane-border-format"] = ""
		if s.Windows[p.Window].BorderStatus != "" || p.Name != "" || p.Agent.State != "" || p.IsLead() && teamLead(s.Shown()) == p.ID {
			options["pane-border-format"] = borderFormat
		}
	}
	for name, value := range options {
		if err := v.override(ctx, c, &sent.options, target{"-p", p.Local}, name, value); err != nil {
			return err
		}
	}
	return nil
}

// syncBorders turns on what a window needs to show the titles and border colours of its panes.
func (v *Viewer) syncBorders(ctx context.Context, c *change, at *localWindow, borderStatus string, panes []*viewer.Pane) error {
	id := at.id
	o := &v.windows[id].options
	t := target{"-w", id}
	for _, style := range borderStyles {
		coloured := slices.ContainsFunc(panes, func(p *viewer.Pane) bool { return style.of(p) != "" })
		if !coloured || o.sent[style.option] != "" || !v.since(3, 2) {
			continue
		}
		was, err := v.run(ctx, command{"show-options", "-wAv", "-t", id, style.option})
		if err == nil && !strings.Contains(was, style.replaced) {
			err = v.override(ctx, c, o, t, style.replaced, strings.TrimSuffix(was, "\n"))
		}
		if err == nil {
			err = v.override(ctx, c, o, t, style.option, fmt.Sprintf("#{?%[1]s,#{%[1]s},#{E:%[2]s}}", style.perPane, style.replaced))
		}
		if err != nil {
			return err
		}
	}
	// Agents side by side get borders for their states, even if the far side asks for none.
	hasState := func(p *viewer.Pane) bool { return p.Agent.State != "" && !p.Agent.Exited }
	if borderStatus == "" && len(panes) > 1 && slices.ContainsFunc(panes, hasState) {
		borderStatus = at.borderStatus
		if borderStatus == "off" {
			borderStatus = "top"
		}
	}
	others := ""
	if v.windows[id].cramped {
		others = fault.Label(fmt.Sprintf(" %d more: %s n ", len(panes)-1, v.prefix))
		borderStatus = cmp.Or(borderStatus, "top")
	}
	if v.control {
		borderStatus = "" // the terminal draws the titles
	}
	return errors.Join(v.override(ctx, c, o, t, "@tethermux-others", others), v.override(ctx, c, o, t, "pane-border-status", borderStatus))
}

// markWaiting puts a mark before the window's entry in the status line, while an agent in it waits for an answer.
func (v *Viewer) markWaiting(ctx context.Context, c *change, id string, panes []*viewer.Pane) error {
	const option, replaced = "window-status-format", "@tethermux-was-status"
	o, t := &v.windows[id].options, target{"-w", id}
	if !slices.ContainsFunc(panes, func(p *viewer.Pane) bool { return p.Agent.State == agentstate.Blocked }) {
		return v.override(ctx, c, o, t, option, "")
	}
	if o.sent[option] != "" {
		return nil
	}
	was, err := v.run(ctx, command{"show-options", "-wAv", "-t", id, option})
	if err == nil && !strings.Contains(was, replaced) {
		err = v.override(ctx, c, o, t, replaced, strings.TrimSuffix(was, "\n"))
	}
	if err != nil {
		return err
	}
	return v.override(ctx, c, o, t, option, "#[fg=black,bg=yellow,bold]!#[default]#{T:"+replaced+"}")
}

// nameUsersWindow names the window that tethermux was started in, unless the user has. It stays
// a window with an automatic name, so one that they give it later outlasts tethermux.
func (v *Viewer) nameUsersWindow(ctx context.Context, c *change, at *localWindow, name string) error {
	w := v.windows[at.id]
	if !at.autoNamed || name == w.name {
		return nil
	}
	t := target{"-w", at.id}
	// tmux would apply the format only after the pane's next output.
	c.add(func() { w.name = name },
		command{"rename-window", "-t", at.id, "--", name}, command{"set-option", "-wu", "-t", at.id, "automatic-rename"})
	return errors.Join(
		v.override(ctx, c, &w.options, t, "@tethermux-name", name),
		v.override(ctx, c, &w.options, t, "automatic-rename-format", "#{@tethermux-name}"))
}
