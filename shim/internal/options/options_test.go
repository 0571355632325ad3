package options

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func named(t *testing.T, text string) Name {
	t.Helper()
	name, err := Match(text)
	require.NoError(t, err)
	return name
}

func shown(t *testing.T, s *Store, option string, l Listing) string {
	t.Helper()
	lines, err := s.Show(named(t, option), l)
	require.NoError(t, err)
	return strings.Join(lines, "\n")
}

func TestEveryDefaultIsAValidValue(t *testing.T) {
	for i := range table {
		def := &table[i]
		require.Same(t, def, Lookup(def.Name), "%s is listed twice", def.Name)
		if def.Array || def.Name == "cursor-colour" { // tmux prints its "none", but does not take it
			continue
		}
		got, err := def.check("", Change{Value: def.initial})
		require.NoError(t, err, def.Name)
		assert.Equal(t, def.initial, got, def.Name)
	}
}

func TestMatch(t *testing.T) {
	for text, want := range map[string]string{
		"status": "status", "history-l": "history-limit", "cursor-color": "cursor-colour", "update-e[2]": "update-environment", "@x": "@x",
	} {
		assert.Equal(t, want, named(t, text).Option)
	}
	for text, want := range map[string]string{
		"status-l": "ambiguous", "nope": "invalid", "": "ambiguous", "user-keys[": "ambiguous", "user-keys[-1]": "ambiguous",
	} {
		_, err := Match(text)
		assert.EqualError(t, err, want+" option: "+text)
	}
}

func TestSet(t *testing.T) {
	for _, c := range [][3]string{
		{"history-limit", " 12", "12"},
		{"history-limit", "-1", "value is too small: -1"},
		{"history-limit", "99999999999999999999", "value is too large: 99999999999999999999"},
		{"history-limit", "1.5", "value is invalid: 1.5"},
		{"mouse", "YES", "on"},
		{"mouse", "true", "bad value: true"},
		{"status", "ON", "unknown value: ON"},
		{"prefix", "^A", "C-a"},
		{"prefix", "F13", "bad key: F13"},
		{"status-bg", "color208", "colour208"},
		{"status-bg", "Dark Red", "#8b0000"},
		{"status-bg", "grey50", "#7f7f7f"},
		{"status-bg", "93", "brightyellow"},
		{"status-bg", "colour256", "bad colour: colour256"},
		{"status-style", "bg=default,fg=blue nobold", "bg=default,fg=blue nobold"},
		{"status-style", "fg=#{@later}", "fg=#{@later}"},
		{"status-style", "range=", "invalid style: range="},
		{"status-style", "fg=nope", "invalid style: fg=nope"},
		{"default-shell", "sh", "not a suitable shell: sh"},
		{"default-size", "big", "value is invalid: big"},
		{"mouse[0]", "on", "not an array: mouse[0]"},
	} {
		store := New(NewGlobal(Session))
		if err := store.Set(named(t, c[0]), Change{Value: c[1]}); err != nil {
			assert.EqualError(t, err, c[2])
		} else {
			assert.Equal(t, c[2], store.String(c[0]))
		}
	}
}

func TestInheritance(t *testing.T) {
	global := NewGlobal(Window)
	window := New(global)
	pane := New(window)
	name := named(t, "synchronize-panes")

	require.NoError(t, window.Set(name, Change{NoValue: true}))
	assert.True(t, pane.On(name.Option))
	assert.False(t, pane.Has(name.Option))
	assert.Empty(t, shown(t, pane, name.Option, Listing{}))
	assert.Equal(t, "synchronize-panes* on", shown(t, pane, name.Option, Listing{Inherited: true}))
	value, _ := pane.Format(name.Option)
	assert.Equal(t, "1", value)
	require.ErrorIs(t, window.Set(name, Change{Value: "off", IfUnset: true}), ErrAlreadySet)

	pane.SetParent(New(global))
	assert.False(t, pane.On(name.Option))

	require.NoError(t, global.Set(name, Change{Value: "on"}))
	require.NoError(t, global.Unset(name))
	assert.Equal(t, "off", global.String(name.Option), "a global option returns to its default")
}

func TestArrays(t *testing.T) {
	store := New(NewGlobal(Session))
	const option = "update-environment"
	require.NoError(t, store.Set(named(t, option), Change{Value: "A B,C"}))
	require.NoError(t, store.Unset(named(t, option+"[1]")))
	require.NoError(t, store.Set(named(t, option), Change{Value: "D E", Append: true}))
	require.NoError(t, store.Set(named(t, option+"[0]"), Change{Value: "x", Append: true}))
	assert.Equal(t, "Ax\nD\nC\nE", shown(t, store, option, Listing{ValuesOnly: true}))
}

func TestHookRunsItsSourceAndShowsTmuxsForm(t *testing.T) {
	store := New(NewGlobal(Session))
	parse := func(text string) (string, string, error) {
		if text == "bad" {
			return "", "", errors.New("unknown command")
		}
		return "run " + text, "show " + text, nil
	}
	require.NoError(t, store.Set(named(t, "alert-bell"), Change{Value: "a, b", Command: parse}))
	require.Error(t, store.Set(named(t, "alert-bell[1]"), Change{Value: "bad", Command: parse}))
	assert.Equal(t, "run a, b", store.Items("alert-bell")[0].Value)
	assert.Equal(t, []string{"alert-bell[0] show a, b"}, store.ShowAll(Session, Listing{OnlyHooks: true}))
	assert.Empty(t, store.ShowAll(Session, Listing{}))
}

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{
		"": "''", "a": "a", "a b": `"a b"`, "#": `\#`, `a"b`: `'a"b'`, `'"`: `"'\""`, "$a $1": `"\$a $1"`,
		"a\x001\x008\x00": `a\0001\08\0`, "~a": `\~a`, `a\b`: `a\\b`, "é\t\x1b\xff": `é\t\033\377`,
	} {
		assert.Equal(t, want, Quote(word))
	}
}

func TestColourRGB(t *testing.T) {
	for text, want := range map[string]string{
		"red": "800000", "colour100": "878700", "colour255": "eeeeee", "#FFaa00": "ffaa00", "default": "", "nope": "",
	} {
		assert.Equal(t, want, ColourRGB(text), text)
	}
}
