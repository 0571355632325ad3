package zellij

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// standIn puts a zellij on PATH that records its calls, for versions that the conformance test
// does not have. Its one client looks at the pane focused.
// It misses the session once, and its first layout is empty.
func standIn(t *testing.T, version, focused string) (v *Viewer, calls func() []string) {
	dir := t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
[ "$1" = --version ] && exec echo zellij %s
[ -e "$0.found" ] || { touch "$0.found"; echo 'There is no active session!' >&2; exit 1; }
shift
case $* in
*list-clients) printf 'CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\n1 %s vim\n'; exit ;;
*dump-layout) [ -e "$0.asked" ] && exec cat "$0.layout"; exec touch "$0.asked" ;;
*new-tab*) shift 3; set -- action new-tab "$@" ;;
esac
echo "$ZELLIJ_PANE_ID: $*" >>"$0.log"
`, version, focused)
	program := filepath.Join(dir, "zellij")
	require.NoError(t, os.WriteFile(program, []byte(script), 0o700))
	require.NoError(t, os.WriteFile(program+".layout", []byte("layout {}"), 0o600))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	v, err := Attach(t.Context(), "s", "4")
	require.NoError(t, err)
	return v, func() []string {
		log, _ := os.ReadFile(program + ".log")
		return strings.Split(strings.TrimSpace(string(log)), "\n")
	}
}

func team() (*viewer.Scene, *viewer.Pane) {
	mate := &viewer.Pane{Pane: wire.Pane{ID: 1, Title: "-mate", Direction: relay.Down}, Bridge: []string{"bridge", "id"}}
	return &viewer.Scene{Panes: []*viewer.Pane{{Local: "terminal_4"}, mate}, Focus: mate.ID}, mate
}

func TestEachVersionGetsOnlyWhatIsSafeInIt(t *testing.T) {
	const rename, closing = "4: action rename-pane --pane-id terminal_7 -- -mate", "4: action close-pane --pane-id terminal_7"
	for _, c := range []struct {
		version, focused string
		want             []string
	}{
		{"0.43.1", "terminal_4", []string{"4: run --close-on-exit -- bridge id"}},
		{"0.44.0", "terminal_4", []string{"4: run --close-on-exit --near-current-pane -- bridge id", rename, closing}},
		{"0.44.1", "terminal_9", []string{"4: run --close-on-exit --near-current-pane -- bridge id", "4: action focus-pane-id terminal_9", rename, closing}},
		{"0.45.0", "terminal_9", []string{"4: run --close-on-exit --direction down --no-focus -- bridge id", rename, closing}},
		{"1.0.0", "terminal_4", []string{"4: run --close-on-exit --direction down --no-focus -- bridge id", rename, "4: action focus-pane-id terminal_7", closing}},
	} {
		t.Run(c.version, func(t *testing.T) {
			v, calls := standIn(t, c.version, c.focused)
			s, mate := team()
			require.NoError(t, os.WriteFile(v.program+".layout", []byte(`args "id"`), 0o600))
			_, err := v.Open(t.Context(), s, mate)
			require.NoError(t, err)
			mate.Local = v.Locate(mate.ID, map[string]string{"ZELLIJ_SESSION_NAME": "s", "ZELLIJ_PANE_ID": "7"})
			require.NoError(t, v.Sync(t.Context(), s))
			require.NoError(t, v.Dismiss(t.Context(), []string{mate.Local, v.Home()}))
			assert.Equal(t, c.want, calls())
		})
	}
}

func TestPaneThatZellijDropsIsTriedInATabThenReported(t *testing.T) {
	v, calls := standIn(t, "0.43.1", "terminal_4")
	s, mate := team()
	_, err := v.Open(t.Context(), s, mate)
	assert.EqualError(t, err, "zellij made no pane")
	const tab = "4: action new-tab --name=tethermux"
	assert.Equal(t, []string{"4: run --close-on-exit -- bridge id", tab, tab}, calls())
}

func TestNewTabLeavesTheFocus(t *testing.T) {
	for version, want := range map[string][]string{
		"0.44.1": {"4: action new-tab --name=docs", "4: action focus-pane-id terminal_9"},
		"0.45.0": {"4: action new-tab --name=docs --no-focus"},
	} {
		t.Run(version, func(t *testing.T) {
			v, calls := standIn(t, version, "terminal_9")
			require.NoError(t, v.newTab(t.Context(), "docs", []string{"bridge", "id"}))
			assert.Equal(t, want, calls())
		})
	}
}

func TestLocateTakesOnlyThisSessionsPanes(t *testing.T) {
	v, _ := standIn(t, "0.45.0", "terminal_4")
	assert.Empty(t, v.Locate(1, map[string]string{"ZELLIJ_SESSION_NAME": "other", "ZELLIJ_PANE_ID": "7"}))
	assert.Empty(t, v.Locate(1, map[string]string{"ZELLIJ_SESSION_NAME": "s", "ZELLIJ_PANE_ID": "7 --all"}))
}
