// Package redact removes secrets from commands and typed text before they are stored.
// What is not secret stays as it was written, up to a limit on length.
package redact

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"tethermux/relay"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// Rules are the user's additions to what is always removed.
type Rules struct {
	// Patterns are regular expressions. A match is removed, or only its first group if it has one.
	Patterns []string `json:"patterns,omitempty"`
	// TypedLength reduces typed text to its length.
	TypedLength bool `json:"typed_length,omitempty"`
}

// Redactor is safe for concurrent use. A nil one applies the built-in rules.
// Its methods never change their arguments, and keep about Limit bytes of each.
type Redactor struct {
	patterns    []*regexp.Regexp
	typedLength bool
}

// New compiles rules.
func New(rules Rules) (*Redactor, error) {
	r := &Redactor{typedLength: rules.TypedLength}
	for _, pattern := range rules.Patterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("redaction pattern: %w", err)
		}
		r.patterns = append(r.patterns, compiled)
	}
	return r, nil
}

// TypedByLength returns a redactor with the same patterns that reduces typed text to its length.
func (r *Redactor) TypedByLength() *Redactor {
	strict := Redactor{typedLength: true}
	if r != nil {
		strict.patterns = r.patterns
	}
	return &strict
}

// Text redacts shell text, or any other.
func (r *Redactor) Text(text string) string {
	return r.newBudget().text(text)
}

// Command redacts what a pane runs: one word is shell text, and several are an argv.
func (r *Redactor) Command(command []string) []string {
	if len(command) == 1 {
		return []string{r.Text(command[0])}
	}
	return r.newBudget().argv(command, false)
}

// Argv redacts the arguments of a tmux call, with or without the program's name.
func (r *Redactor) Argv(argv []string) []string {
	return r.newBudget().argv(argv, true)
}

// Request returns a request that every check of the gate judges as it does the original.
func (r *Redactor) Request(request relay.Request) relay.Request {
	request.ID = r.label(request.ID)
	if !request.Method.Known() {
		request.Method = relay.Method(r.label(string(request.Method)))
	}
	if !request.Workspace.Valid() {
		request.Workspace = relay.WorkspaceID(r.label(string(request.Workspace)))
	}
	request.Params = r.Params(request.Params)
	return request
}

// label never lengthens text, because the decoder limits the length of an id.
func (r *Redactor) label(text string) string {
	redacted := r.Text(text)
	if len(redacted) > len(text) {
		return Mask
	}
	return redacted
}

// Params redacts every field that holds free text.
func (r *Redactor) Params(params relay.Params) relay.Params {
	if params == nil {
		return nil
	}
	copied := reflect.New(reflect.TypeOf(params)).Elem()
	copied.Set(reflect.ValueOf(params))
	r.fields(copied, params.Method() == relay.MethodSendText)
	redacted, _ := reflect.TypeAssert[relay.Params](copied)
	return redacted
}

// fields goes by type, so that a parameter added later is covered without a change here.
func (r *Redactor) fields(params reflect.Value, typed bool) {
	for field, v := range params.Fields() {
		if _, closed := field.Tag.Lookup("enum"); closed || v.IsZero() {
			continue
		}
		switch value := v.Interface().(type) {
		case string:
			if typed && r != nil && r.typedLength {
				v.SetString(Length(value))
			} else {
				v.SetString(r.Text(value))
			}
		case []string:
			v.Set(reflect.ValueOf(r.Command(value)))
		case map[string]string:
			v.Set(reflect.ValueOf(r.env(value)))
		default:
			if v.Kind() == reflect.Struct {
				r.fields(v, typed)
			}
		}
	}
}

func (r *Redactor) env(env map[string]string) map[string]string {
	// The names are chosen before they are sorted, which takes long for a million.
	const most = 1024
	names := make([]string, 0, min(len(env), most))
	for name := range maps.Keys(env) {
		if len(names) == most {
			break
		}
		names = append(names, name)
	}
	slices.Sort(names)

	b := r.newBudget()
	redacted := make(map[string]string, len(names))
	for i, name := range names {
		if b.room <= 0 && i < len(names)-1 {
			names = names[:i]
			break
		}
		value := env[name]
		switch {
		case value != "" && secretName(name) && !harmless(value):
			value = Mask
		case isProxy(name):
			value = b.text(apply(value, userinfo(nil, value, 0)))
		default:
			value = b.text(value)
		}
		redacted[b.text(name)] = value
	}
	if left := len(env) - len(names); left > 0 {
		redacted[fmt.Sprintf("[+%d names]", left)] = ""
	}
	return redacted
}

// Length is what stands for typed text that is recorded only by its length.
// It leaves its own result alone, because the proxy redacts again what a journal held.
func Length(text string) string {
	if IsLength(text) {
		return text
	}
	return fmt.Sprintf("[length=%d]", len(text))
}

// IsLength reports whether text is a result of Length.
func IsLength(text string) bool {
	count, opens := strings.CutPrefix(text, "[length=")
	count, closes := strings.CutSuffix(count, "]")
	return opens && closes && len(count) <= 8 && isNumber(count)
}

// Screen redacts the text of a terminal. It reads the text whole, for a key that spans lines, and then
// line by line, since a stray quote on one line changes how the rest reads as shell text.
func (r *Redactor) Screen(text string) string {
	lines := strings.Split(r.Text(text), "\n")
	for i, line := range lines {
		lines[i] = r.Text(line)
	}
	return strings.Join(lines, "\n")
}
