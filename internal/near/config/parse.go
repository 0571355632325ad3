package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"tethermux/internal/shared/fault"
)

// entry is one key of the file, with its value.
type entry struct {
	// where is file:line.
	where string
	// pattern is that of its [host."pattern"] table, if it is in one.
	pattern string
	// name is table.key.
	name  string
	value value
	set   setter
}

func (e entry) apply(s *Settings) error {
	err := e.set(s, e.value)
	if err == nil {
		return nil
	}
	hint := fault.Hint(err)
	if hint == "" {
		hint = "correct the value, or remove the line to use the default"
	}
	return fault.New(hint, "%s: %s %w", e.where, fault.Text(e.name), err)
}

// value is a copy of a parsed value, which outlives the parser's.
type value struct {
	kind  unstable.Kind
	text  string
	items []value
}

func copyValue(node *unstable.Node) value {
	v := value{kind: node.Kind, text: string(node.Data)}
	for items := node.Children(); node.Kind == unstable.Array && items.Next(); {
		v.items = append(v.items, copyValue(items.Node()))
	}
	return v
}

// reader walks the syntax tree. Decoding into a struct would fold the case of keys, and lose lines and order.
type reader struct {
	path    string
	parser  unstable.Parser
	entries []entry
}

// parse returns the entries in the order of the file, each of them checked.
func parse(path string, text []byte) ([]entry, error) {
	if err := checkSyntax(path, text); err != nil {
		return nil, err
	}
	r := reader{path: path}
	r.parser.Reset(text)
	var table []string
	for r.parser.NextExpression() {
		node := r.parser.Expression()
		if node.Kind == unstable.KeyValue {
			if err := r.keyValue(table, node); err != nil {
				return nil, err
			}
			continue
		}
		var where string
		table, where = r.key(nil, node)
		if node.Kind == unstable.ArrayTable {
			return nil, fault.New("write the table's name in single brackets", "%s: there are no arrays of tables here", where)
		}
		if err := checkTable(where, table); err != nil {
			return nil, err
		}
	}
	return r.entries, r.parser.Error()
}

// checkSyntax also finds keys and tables that are given twice.
func checkSyntax(path string, text []byte) error {
	err := toml.Unmarshal(text, &map[string]any{})
	if err == nil {
		return nil
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		path = fmt.Sprintf("%s:%d", path, line)
		// The parser names only a character's first byte, so a pasted no-break space would read as 'Â'.
		if r := runeAt(text, line, column); r >= utf8.RuneSelf && r != utf8.RuneError {
			message = fmt.Sprintf("unexpected character %U %q; retype it in ASCII", r, r)
		}
	}
	return fault.New(`the file is TOML in UTF-8: [table] headings, then key = value once each, with text in "straight quotes"`,
		"%s: %s", path, fault.Text(message))
}

// runeAt takes a line and a byte of it, both counted from 1.
func runeAt(text []byte, line, column int) rune {
	for range line - 1 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	r, _ := utf8.DecodeRune(text[min(max(column-1, 0), len(text)):])
	return r
}

func (r *reader) key(table []string, node *unstable.Node) (key []string, where string) {
	key = slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		key = append(key, string(parts.Node().Data))
		where = fmt.Sprintf("%s:%d", r.path, r.parser.Shape(parts.Node().Raw).Start.Line)
	}
	return key, where
}

func (r *reader) keyValue(table []string, node *unstable.Node) error {
	key, where := r.key(table, node)
	if node.Value().Kind == unstable.InlineTable {
		if err := checkTable(where, key); err != nil {
			return err
		}
		for members := node.Value().Children(); members.Next(); {
			if err := r.keyValue(key, members.Node()); err != nil {
				return err
			}
		}
		return nil
	}

	if err := checkPattern(where, key); err != nil {
		return err
	}
	pattern, name := splitHost(key)
	e := entry{where: where, pattern: pattern, name: strings.Join(name, "."), value: copyValue(node.Value()), set: setterOf(name)}
	if e.set == nil {
		return misplaced(where, key)
	}
	scratch := Default()
	r.entries = append(r.entries, e)
	return e.apply(&scratch)
}

const hostTable = "host"

func splitHost(key []string) (pattern string, name []string) {
	switch {
	case key[0] != hostTable:
		return "", key
	case len(key) == 1:
		return "", nil
	}
	return key[1], key[2:]
}

func isTable(name []string) bool {
	return len(name) == 0 || len(name) == 1 && len(keysOf(name[0])) > 0 || slices.Equal(name, []string{"agent", "env"})
}

func checkPattern(where string, key []string) error {
	pattern, _ := splitHost(key)
	if len(key) > 1 && key[0] == hostTable && (pattern == "" || strings.ContainsAny(pattern, ",![")) {
		return fault.New(`a pattern is one name, in which * and ? are wildcards: [host."*.example.com".policy]`,
			"%s: %q is not a host pattern", where, pattern)
	}
	return nil
}

func checkTable(where string, key []string) error {
	if err := checkPattern(where, key); err != nil {
		return err
	}
	_, name := splitHost(key)
	if isTable(name) {
		return nil
	}
	if setterOf(name) != nil {
		return fault.New("write it as key = value", "%s: %s must not be a table", where, fault.Text(strings.Join(name, ".")))
	}
	return misplaced(where, key)
}

// misplaced explains a key that takes no value.
func misplaced(where string, key []string) error {
	_, name := splitHost(key)
	shown := fault.Text(strings.Join(key, "."))
	if isTable(name) {
		hint := "write it as a heading in brackets, with its keys below"
		if len(name) == 2 {
			hint = `for example: env = { CLAUDE_CONFIG_DIR = "/srv/claude" }`
		}
		return fault.New(hint, "%s: %s must be a table", where, shown)
	}

	hint := `the tables are [policy], [audit], [viewer] and [agent], also under [host."pattern"]`
	if keys := keysOf(name[0]); len(keys) > 0 {
		hint = fmt.Sprintf("[%s] has %s", name[0], strings.Join(keys, ", "))
	} else if key[0] == hostTable {
		hint = `put a pattern that has dots in quotes, and a table after it: [host."dev.example.com".policy]`
	}
	for _, k := range keys {
		if last := name[len(name)-1]; k.key == last && k.table != name[0] && len(name) <= 2 {
			hint = fmt.Sprintf("%s belongs under [%s]", last, k.table)
		}
	}
	return fault.New(hint, "%s: unknown key %s", where, shown)
}
