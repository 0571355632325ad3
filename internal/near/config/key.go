package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"tethermux/internal/shared/fault"
)

// key is a key or a heading of the file.
type key struct {
	// where is file:line.
	where string
	path  []string
}

// keysIn lists the keys of a valid file in order. The decoder tells neither which are set, nor where.
func keysIn(file string, text []byte) []key {
	var parser unstable.Parser
	var keys []key
	var add func(table []string, node *unstable.Node) []string
	line, counted := 1, uint32(0)
	add = func(table []string, node *unstable.Node) []string {
		path := slices.Clone(table)
		for parts := node.Key(); parts.Next(); {
			path = append(path, string(parts.Node().Data))
			line += strings.Count(string(text[counted:parts.Node().Raw.Offset]), "\n")
			counted = parts.Node().Raw.Offset
		}
		keys = append(keys, key{fmt.Sprintf("%s:%d", file, line), path})
		if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
			for members := node.Value().Children(); members.Next(); {
				add(path, members.Node())
			}
		}
		return path
	}
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			add(table, node)
		} else {
			table = add(nil, node)
		}
	}
	return keys
}

// split returns the pattern of the [host."pattern"] table that the key is in, if any, and its name there.
func (k key) split() (pattern string, name []string) {
	if len(k.path) < 2 || k.path[0] != "host" {
		return "", k.path
	}
	return k.path[1], k.path[2:]
}

// field finds the key in s. The value is invalid if there is no such key. A map stands for its entries.
func (k key) field(s *Settings) (value reflect.Value, tag reflect.StructTag) {
	_, name := k.split()
	value = reflect.ValueOf(s).Elem()
	for _, part := range name {
		if value.Kind() != reflect.Struct {
			break
		}
		fields := reflect.VisibleFields(value.Type())
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return part != "-" && f.Tag.Get("toml") == part })
		if i < 0 {
			return reflect.Value{}, ""
		}
		value = value.FieldByIndex(fields[i].Index)
		tag = fields[i].Tag
	}
	return value, tag
}

// check reports a key that is unknown, or whose value in s is not allowed.
func (k key) check(s *Settings) error {
	value, tag := k.field(s)
	if !value.IsValid() {
		return k.unknown()
	}
	least, _ := strconv.ParseInt(tag.Get("min"), 10, 64)
	most, _ := strconv.ParseInt(tag.Get("max"), 10, 64)
	if value.CanInt() && (value.Int() < least || most > 0 && value.Int() > most) {
		return k.mismatch()
	}
	if enum := tag.Get("enum"); enum != "" {
		words := []reflect.Value{value}
		if value.Kind() == reflect.Slice {
			words = nil
			for _, word := range value.Seq2() {
				words = append(words, word)
			}
		}
		if slices.ContainsFunc(words, func(word reflect.Value) bool { return !slices.Contains(strings.Split(enum, ","), word.String()) }) {
			return k.mismatch()
		}
	}
	_, name := k.split()
	if value.Kind() != reflect.Struct && strings.Contains(fmt.Sprint(value), "\x00") {
		return k.explain(errors.New("must not hold a NUL character"))
	}
	if check := checks[strings.Join(name[:min(len(name), 2)], ".")]; check != nil {
		return k.explain(check(s))
	}
	return nil
}

// copy sets the key in to as it is in from.
func (k key) copy(to, from *Settings) {
	target, tag := k.field(to)
	value, _ := k.field(from)
	switch {
	case value.Kind() == reflect.Map:
		for name, entry := range value.Seq2() {
			target.SetMapIndex(name, entry)
		}
	case tag.Get("merge") == "add":
		target.Set(reflect.AppendSlice(target, value))
	case value.Kind() != reflect.Struct:
		target.Set(value)
	}
}

func (k key) explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(cmp.Or(fault.Hint(err), "correct the value, or remove the line to use the default"), "%s: %s %w", k.where, k, err)
}

func (k key) String() string { return fault.Text(strings.Join(k.path, ".")) }

// mismatch says what the key takes.
func (k key) mismatch() error {
	value, tag := k.field(&Settings{})
	want := "a table: a heading in single brackets, with its keys below"
	switch kind := value.Kind(); {
	case value.CanInt():
		want = fmt.Sprintf("a whole number from %s to %s, without quotes", cmp.Or(tag.Get("min"), "0"), cmp.Or(tag.Get("max"), "any size"))
	case kind == reflect.Bool:
		want = "true or false, without quotes"
	case kind == reflect.String:
		want = "a string, in quotes"
	case kind == reflect.Slice:
		want = `a list of strings, such as ["one", "two"]`
	case kind == reflect.Map:
		want = `a table of strings, such as { NAME = "value" }`
	}
	if enum := tag.Get("enum"); enum != "" {
		want, _, _ = strings.Cut(want, ",")
		want += `: "` + strings.ReplaceAll(enum, ",", `" or "`) + `"`
	}
	return k.explain(errors.New("must be " + want))
}

func (k key) unknown() error {
	pattern, name := k.split()
	hint := fmt.Sprintf(`the tables are %s, also under [host."pattern"]`, strings.Join(names(reflect.TypeFor[Settings]()), ", "))
	if pattern != "" {
		hint = `put a pattern that has dots in quotes, and a table after it: [host."dev.example.com".policy]`
	}
	for table := range reflect.TypeFor[Settings]().Fields() {
		title, keys := table.Tag.Get("toml"), names(table.Type)
		if last := name[len(name)-1]; slices.Contains(keys, last) && len(name) <= 2 {
			hint = fmt.Sprintf("%s belongs under [%s]", last, title)
			break
		}
		if title == name[0] {
			hint = fmt.Sprintf("[%s] has %s", title, strings.Join(keys, ", "))
		}
	}
	return fault.New(hint, "%s: unknown key %s", k.where, k)
}

func names(table reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(table) {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			keys = append(keys, name)
		}
	}
	return keys
}
