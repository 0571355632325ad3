// Package zellij shows panes in the Zellij session that tethermux was started in.
//
// Before 0.44 every action lands on whichever pane the user has focused, so panes are only opened
// there. They close when their bridge exits.
package zellij

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// The versions that brought what is used here.
var (
	withPaneIDs   = []int{0, 44, 0}
	withFocusByID = []int{0, 44, 1}
	withNoFocus   = []int{0, 45, 0}
)

// checkInTimeout is how long one pane's check-in may hold up the next pane.
const checkInTimeout = 1500 * time.Millisecond

const maxTries = 5

var (
	paneID        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^terminal_[0-9]+$`) })
	missedSession = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`no active session|Session '.*' not found`) })
)

// Viewer drives one Zellij session through its command line.
type Viewer struct {
	program, session, home string
	version                []int
	titles                 map[string]string

	mu      sync.Mutex
	awaited relay.SurfaceID
	arrived chan string
}

// Attach returns a Viewer for the pane with the number home in a session.
func Attach(ctx context.Context, session, home string) (*Viewer, error) {
	const hint = "start tethermux in a Zellij pane with zellij on PATH, or use --viewer auto"
	v := &Viewer{session: session, home: "terminal_" + home, version: make([]int, 3), titles: map[string]string{}, awaited: relay.NoSurface}
	if session == "" || !paneID().MatchString(v.home) {
		return nil, fault.New(hint, "this terminal is not in Zellij")
	}
	var err error
	v.program, err = exec.LookPath("zellij")
	if err != nil {
		return nil, fault.New(hint, "cannot run Zellij: %w", err)
	}
	out, err := viewer.Tool{Path: v.program}.Run(ctx, "--version")
	if err == nil {
		_, err = fmt.Sscanf(out, "zellij %d.%d.%d", &v.version[0], &v.version[1], &v.version[2])
	}
	if err != nil {
		return nil, fault.New(hint, "cannot learn Zellij's version: %w", err)
	}
	return v, nil
}

// Version is Zellij's.
func (v *Viewer) Version() string {
	return fmt.Sprintf("%d.%d.%d", v.version[0], v.version[1], v.version[2])
}

func (v *Viewer) since(version []int) bool { return slices.Compare(v.version, version) >= 0 }

// run runs zellij as if from the pane with this id.
func (v *Viewer) run(ctx context.Context, from string, args ...string) (string, error) {
	tool := viewer.Tool{Path: v.program, Env: []string{"ZELLIJ_PANE_ID=" + strings.TrimPrefix(from, "terminal_")}}
	args = append([]string{"--session=" + v.session}, args...)
	for tries := 1; ; tries++ {
		// When two commands overlap, one may miss the session. It has sent nothing by then.
		out, err := tool.Run(ctx, args...)
		if err == nil || tries == maxTries || !missedSession().MatchString(err.Error()) {
			return out, err
		}
	}
}

// Open implements viewer.Backend. Zellij's success proves nothing, and nor does a check-in: with
// no room it runs the bridge in no pane, and it can drop a command. So its layout is read after
// each try. A later bridge displaces an earlier one.
func (v *Viewer) Open(ctx context.Context, s *viewer.Scene, p *viewer.Pane) (string, error) {
	tab := func() (string, error) { return "", v.newTab(ctx, s.TabName(p.Window), p.Bridge) }
	tries := []func() (string, error){tab, tab}
	if split, ok := s.SplitFor(p, s.Shown()); ok {
		tries = slices.Insert(tries, 0, func() (string, error) { return v.split(ctx, split, p) })
	}
	for _, try := range tries {
		arrived := v.expect(p.ID)
		local, err := try()
		if err != nil {
			return "", err
		}
		local = cmp.Or(await(ctx, arrived), local)
		layout, err := v.layout(ctx)
		if err != nil || strings.Contains(layout, p.Bridge[len(p.Bridge)-1]+`"`) || p.Withdrawn() {
			return local, err
		}
	}
	return "", errors.New("zellij made no pane")
}

// layout asks again after an empty answer, which Zellij gives when two of its commands overlap.
func (v *Viewer) layout(ctx context.Context) (string, error) {
	for range maxTries {
		if out, err := v.run(ctx, v.home, "action", "dump-layout"); err != nil || strings.TrimSpace(out) != "" {
			return out, err
		}
	}
	return "", errors.New("zellij does not list its panes")
}

// expect returns a channel that gets the pane of the next bridge to check in for a pane.
func (v *Viewer) expect(id relay.SurfaceID) <-chan string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaited = id
	v.arrived = make(chan string, 1)
	return v.arrived
}

func await(ctx context.Context, arrived <-chan string) (local string) {
	select {
	case local = <-arrived:
	case <-time.After(checkInTimeout):
	case <-ctx.Done():
	}
	return local
}

func (v *Viewer) split(ctx context.Context, split viewer.Split, p *viewer.Pane) (string, error) {
	args := []string{"run", "--close-on-exit"}
	// A direction is no use unless it can be from a pane of ours; without one, Zellij finds the most room.
	switch {
	case v.since(withNoFocus) && split.Stacked:
		args = append(args, "--direction", "down", "--no-focus")
	case v.since(withNoFocus):
		args = append(args, "--direction", "right", "--no-focus")
	case v.since(withPaneIDs):
		// With a direction as well, 0.44 runs the command in no pane and reports success.
		args = append(args, "--near-current-pane")
		defer v.keepFocus(ctx)()
	}
	out, err := v.run(ctx, split.Target.Local, slices.Concat(args, []string{"--"}, p.Bridge)...)
	return paneID().FindString(strings.TrimSpace(out)), err
}

// newTab goes through a layout file, which is the only way that 0.43 has to give a tab a command.
func (v *Viewer) newTab(ctx context.Context, name string, bridge []string) error {
	file, err := os.CreateTemp("", "tethermux-*.kdl")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(tabLayout(bridge))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	args := []string{"action", "new-tab", "--layout=" + file.Name(), "--name=" + name}
	if v.since(withNoFocus) {
		args = append(args, "--no-focus")
	} else {
		defer v.keepFocus(ctx)()
	}
	_, err = v.run(ctx, v.home, args...)
	return err
}

func tabLayout(bridge []string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	words := make([]string, len(bridge))
	for i, word := range bridge {
		words[i] = `"` + quote.Replace(word) + `"`
	}
	return fmt.Sprintf(`layout {
	pane size=1 borderless=true { plugin location="tab-bar"; }
	pane command=%s close_on_exit=true { args %s; }
	pane size=1 borderless=true { plugin location="status-bar"; }
}
`, words[0], strings.Join(words[1:], " "))
}

// keepFocus returns a function that gives the focus back to the pane that has it now. That is a
// courtesy, so a failure is not one of the pane's.
func (v *Viewer) keepFocus(ctx context.Context) func() {
	had := v.focused(ctx)
	return func() {
		if had != "" {
			_, _ = v.run(ctx, v.home, "action", "focus-pane-id", had)
		}
	}
}

// focused returns "" unless there is exactly one client, and a way to move its focus.
func (v *Viewer) focused(ctx context.Context) string {
	if !v.since(withFocusByID) {
		return ""
	}
	out, _ := v.run(ctx, v.home, "action", "list-clients")
	// A heading, then for each client: its number, its pane, the command there.
	if lines := strings.Split(strings.TrimSpace(out), "\n"); len(lines) == 2 {
		if fields := strings.Fields(lines[1]); len(fields) >= 2 {
			return paneID().FindString(fields[1])
		}
	}
	return ""
}

// Locate implements viewer.Locator.
func (v *Viewer) Locate(id relay.SurfaceID, env map[string]string) string {
	local := ""
	if env["ZELLIJ_SESSION_NAME"] == v.session {
		local = paneID().FindString("terminal_" + env["ZELLIJ_PANE_ID"])
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if id == v.awaited {
		v.arrived <- local
		v.awaited = relay.NoSurface
	}
	return local
}

// Untitled implements viewer.Untitled.
func (v *Viewer) Untitled() bool { return !v.since(withPaneIDs) }

// CanFocus implements viewer.Focuser.
func (v *Viewer) CanFocus() bool { return v.since(withFocusByID) }

// Home implements viewer.Mirror.
func (v *Viewer) Home() string { return v.home }

// Sync implements viewer.Mirror. The user's own pane keeps its name.
func (v *Viewer) Sync(ctx context.Context, s *viewer.Scene) error {
	if v.Untitled() {
		return nil
	}
	shown := s.Shown()
	for _, p := range shown {
		if p.Local == v.home || p.Label() == v.titles[p.Local] {
			continue
		}
		v.titles[p.Local] = p.Label()
		if _, err := v.run(ctx, v.home, "action", "rename-pane", "--pane-id", p.Local, "--", p.Label()); err != nil {
			return err
		}
	}
	if p := s.Pane(s.Focus); p != nil {
		if had := v.focused(ctx); had != p.Local && slices.ContainsFunc(shown, func(q *viewer.Pane) bool { return q.Local == had }) {
			_, err := v.run(ctx, v.home, "action", "focus-pane-id", p.Local)
			return err
		}
	}
	return nil
}

// Dismiss implements viewer.Mirror.
func (v *Viewer) Dismiss(ctx context.Context, locals []string) error {
	for _, local := range locals {
		delete(v.titles, local)
		if v.since(withPaneIDs) && local != v.home {
			// The pane has usually closed with its bridge by now.
			_, _ = v.run(ctx, v.home, "action", "close-pane", "--pane-id", local)
		}
	}
	return ctx.Err()
}

// Close implements viewer.Mirror. Nothing of the user's was changed.
func (v *Viewer) Close(context.Context) error { return nil }
