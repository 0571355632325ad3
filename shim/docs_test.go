package shim

import (
	_ "embed"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"

	"tethermux/relay"
	"tethermux/shim/internal/format"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/options"
)

//go:embed testdata/tmux.md.tmpl
var referenceTemplate string

type referenceRow struct{ Name, Flags, Note string }

func referenceRows(kind support) (rows []referenceRow) {
	for _, c := range commandTable() {
		if c.support == kind {
			letters := []byte(strings.ReplaceAll(c.flags, ":", ""))
			slices.Sort(letters)
			rows = append(rows, referenceRow{c.name, string(letters), c.note})
		}
	}
	return rows
}

// storedOptions groups the options that have no effect by the reason.
func storedOptions() map[options.Reason][]string {
	groups := map[options.Reason][]string{}
	for _, def := range options.All() {
		if def.Stored != "" {
			groups[def.Stored] = append(groups[def.Stored], def.Name)
		}
	}
	return groups
}

// variableFamilies groups the variables by their first word, and puts those that stand alone last.
func variableFamilies() (families [][]string) {
	groups := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(variableTable())) {
		family, _, _ := strings.Cut(name, "_")
		if !slices.Contains([]string{"buffer", "client", "pane", "session", "window"}, family) {
			family = "~"
		}
		groups[family] = append(groups[family], name)
	}
	for _, family := range slices.Sorted(maps.Keys(groups)) {
		families = append(families, groups[family])
	}
	return families
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../docs/tmux.md"
	refusedByReason := map[string][]string{}
	for _, row := range referenceRows(refused) {
		refusedByReason[row.Note] = append(refusedByReason[row.Note], row.Name)
	}
	var page strings.Builder
	require.NoError(t, template.Must(template.New("").Parse(referenceTemplate)).Execute(&page, struct {
		Supported, Stored []referenceRow
		Refused           map[string][]string
		Options           map[options.Reason][]string
		Variables         [][]string
		Limits            map[string]int
	}{referenceRows(supported), referenceRows(stored), refusedByReason, storedOptions(), variableFamilies(), map[string]int{
		"depth": maxDepth, "steps": maxSteps, "braces": lang.MaxDepth, "textMiB": lang.MaxBytes >> 20, "formats": format.MaxDepth,
		"backlogMiB": maxControlBacklog >> 20, "subscriptions": maxSubscriptions,
		"words": lang.MaxWords, "sourceMiB": maxSource >> 20, "servers": maxServers, "buffersMiB": maxBuffers >> 20, "inputMiB": maxInput >> 20, "detached": maxBackground, "hooks": maxQueuedHooks, "requestMiB": relay.MaxRequest >> 20,
	}}))
	if *record {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	current, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page.String(), string(current), "run: go test ./shim -run Reference -record")
}

func TestTheRelayPageNamesEveryMethod(t *testing.T) {
	page, err := os.ReadFile("../docs/relay.md")
	require.NoError(t, err)
	for _, method := range relay.Methods() {
		require.Contains(t, string(page), "\n| `"+string(method)+"` | "+[...]string{"before", "after", "read"}[method.Kind()])
	}
}
