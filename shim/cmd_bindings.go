package shim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tethermux/shim/internal/format"
	"tethermux/shim/internal/keyname"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/options"
)

func bindingCommands() []command {
	return []command{{
		name: "bind-key", alias: "bind", flags: "nN:rT:", min: 1, max: many, blocksFrom: 1, support: stored,
		usage: "[-nr] [-T key-table] [-N note] key [command [arguments]]",
		note:  "Keys belong to the local multiplexer, so a binding never runs.",
		run:   bindKey,
	}, {
		name: "unbind-key", alias: "unbind", flags: "anqT:", max: 1, support: stored,
		usage: "[-anq] [-T key-table] key",
		note:  "After an error that `-q` hides, the rest of a `;` list still runs.",
		run:   func(c *call) error { return c.unlessQuiet(unbindKey(c)) },
	}, {
		name: "list-keys", alias: "lsk", flags: "1aNP:T:", max: 1, reads: true, support: stored,
		usage: "[-1aN] [-P prefix-string] [-T key-table] [key]",
		note:  "The four standard tables start empty.",
		run:   listKeys,
	}}
}

// bindings are the key tables. The zero value has the standard ones, empty.
type bindings struct {
	byName map[string]keyTable
}

type keyTable map[keyname.Key]binding

type binding struct {
	table    string
	key      keyname.Key
	commands string // as list-keys prints them
	note     string
	repeats  bool
}

func standardKeyTables() []string { return []string{"copy-mode", "copy-mode-vi", "prefix", "root"} }

func (b *bindings) tables() map[string]keyTable {
	if b.byName == nil {
		b.byName = map[string]keyTable{}
		for _, name := range standardKeyTables() {
			b.byName[name] = keyTable{}
		}
	}
	return b.byName
}

// list returns a table's bindings in order: all of them, or those of one key.
func (b *bindings) list(table string, only *keyname.Key) []binding {
	list := slices.SortedFunc(maps.Values(b.tables()[table]), func(a, b binding) int { return keyname.Compare(a.key, b.key) })
	return slices.DeleteFunc(list, func(each binding) bool { return only != nil && each.key != *only })
}

func (c *call) keyTableName() string {
	if c.has('n') {
		return c.valueOr('T', "root")
	}
	return c.valueOr('T', "prefix")
}

func (c *call) boundKey() (keyname.Key, error) {
	key, ok := keyname.Parse(c.arg(0))
	if !ok || key.Name == "None" {
		return key, unknownKey(c.arg(0))
	}
	return key, nil
}

func unknownKey(word string) error { return fmt.Errorf("unknown key: %s", word) }

func noKeyTable(name string) error { return fmt.Errorf("table %s doesn't exist", name) }

func bindKey(c *call) error {
	key, err := c.boundKey()
	if err != nil {
		return err
	}
	var list lang.List
	values := c.parsed.Values[1:]
	if len(values) == 1 {
		list, err = c.script.parser().Value(values[0])
	} else {
		list, err = c.script.parser().Values(values)
	}
	if err != nil {
		return err
	}
	name, tables := c.keyTableName(), c.server.bindings.tables()
	if tables[name] == nil {
		tables[name] = keyTable{}
	}
	if len(values) > 0 {
		tables[name][key] = binding{table: name, key: key, commands: list.Escaped(), note: c.value('N'), repeats: c.has('r')}
	} else if old, ok := tables[name][key]; ok {
		old.note = c.value('N')
		tables[name][key] = old
	}
	return nil
}

func unbindKey(c *call) error {
	name, tables := c.keyTableName(), c.server.bindings.tables()
	switch {
	case c.has('a') && len(c.args) > 0:
		return errors.New("key given with -a")
	case c.has('a') && tables[name] == nil:
		return noKeyTable(name)
	case c.has('a'):
		delete(tables, name)
		return nil
	case len(c.args) == 0:
		return errors.New("missing key")
	}
	key, err := c.boundKey()
	if err != nil {
		return err
	}
	if c.has('T') && tables[name] == nil {
		return noKeyTable(name)
	}
	if _, bound := tables[name][key]; bound && len(tables[name]) == 1 && !slices.Contains(standardKeyTables(), name) {
		delete(tables, name)
	}
	delete(tables[name], key)
	return nil
}

func listKeys(c *call) error {
	var only *keyname.Key
	if len(c.args) > 0 {
		key, ok := keyname.Parse(c.arg(0))
		if !ok {
			return fmt.Errorf("invalid key: %s", c.arg(0))
		}
		only = &key
	}
	names := slices.Sorted(maps.Keys(c.server.bindings.tables()))
	if name, ok := c.parsed.Lookup('T'); ok {
		if !slices.Contains(names, name) {
			return noKeyTable(name)
		}
		names = []string{name}
	}
	var lines []string
	if c.has('N') {
		lines = c.noteLines(only)
	} else {
		var all []binding
		for _, name := range names {
			all = append(all, c.server.bindings.list(name, only)...)
		}
		lines = bindingLines(all)
	}
	if only != nil && len(lines) == 0 {
		return unknownKey(c.arg(0))
	}
	c.script.print(lines...)
	return nil
}

// bindingLines prints bindings as the commands that would make them, in columns.
func bindingLines(all []binding) []string {
	var repeatWidth, tableWidth, keyWidth int
	for _, b := range all {
		if b.repeats {
			repeatWidth = len("-r ")
		}
		tableWidth = max(tableWidth, format.Width(b.table))
		keyWidth = max(keyWidth, format.Width(options.Quote(b.key.String())))
	}
	var lines []string
	for _, b := range all {
		repeat := strings.Repeat(" ", repeatWidth)
		if b.repeats {
			repeat = "-r "
		}
		table, key := format.Pad(b.table, tableWidth), format.Pad(options.Quote(b.key.String()), keyWidth)
		lines = append(lines, fmt.Sprintf("bind-key %s-T %s %s %s", repeat, table, key, b.commands))
	}
	return lines
}

// noteLines prints the notes of the table in -T, or else of root and, after the prefix key, of prefix.
func (c *call) noteLines(only *keyname.Key) []string {
	type section struct {
		lead string
		list []binding
	}
	sections := []section{{c.value('P'), c.server.bindings.list(c.value('T'), only)}}
	if !c.has('T') {
		prefix := c.server.model.SessionOptions.String("prefix")
		lead, prefixed := c.value('P'), []binding(nil)
		if prefix != "None" {
			lead = c.valueOr('P', prefix+" ")
			prefixed = c.server.bindings.list("prefix", only)
		}
		sections = []section{{format.Pad("", format.Width(lead)), c.server.bindings.list("root", only)}, {lead, prefixed}}
	}
	keyWidth := 0
	for _, s := range sections {
		for _, b := range s.list {
			if b.note != "" && !b.key.IsMouse() {
				keyWidth = max(keyWidth, format.Width(b.key.String()))
			}
		}
	}
	var lines []string
	for _, s := range sections {
		for _, b := range s.list {
			if b.note == "" && !c.has('a') || b.key.IsMouse() {
				continue
			}
			lines = append(lines, s.lead+format.Pad(b.key.String(), keyWidth+1)+cmp.Or(b.note, b.commands))
			if c.has('1') {
				break
			}
		}
	}
	return lines
}
