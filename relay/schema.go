package relay

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	keyWorkspace = "workspace_id"
	keySurface   = "surface_id"
	keyDir       = "working_directory"

	// maxItems is more words than a kernel takes in one exec.
	maxItems = 1 << 20
	// maxDigits is the length of the largest int32.
	maxDigits = 10
)

// field is one key of a method's parameters.
type field struct {
	key      string
	index    []int
	required bool
	enum     []string
}

var schemas = sync.OnceValue(func() map[Method][]field {
	all := make(map[Method][]field, len(methods))
	for _, spec := range methods {
		all[spec.method] = fieldsOf(reflect.TypeOf(spec.params))
	}
	return all
})

func fieldsOf(params reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(params) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		next := field{key: key, index: f.Index, required: options == ""}
		if enum, ok := f.Tag.Lookup("enum"); ok {
			next.enum = strings.Split(enum, ",")
		}
		fields = append(fields, next)
	}
	return fields
}

// bindParams builds method's parameters from an object, and skips its selectors.
func bindParams(method Method, object value) (Params, error) {
	fields := schemas()[method]
	params := reflect.New(reflect.TypeOf(method.spec().params)).Elem()
	given := make([]bool, len(fields))
	for key, v := range object.members() {
		if key == keyWorkspace || key == keySurface {
			continue
		}
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		if i < 0 {
			return nil, fmt.Errorf("%s has no parameter %s", method, quoteKey(key))
		}
		if err := fields[i].bind(params.FieldByIndex(fields[i].index), v); err != nil {
			return nil, fmt.Errorf("%s %w", key, err)
		}
		given[i] = true
	}
	for i, f := range fields {
		if f.required && !given[i] {
			return nil, fmt.Errorf("%s needs the parameter %s", method, f.key)
		}
	}
	bound, _ := reflect.TypeAssert[Params](params)
	return bound, nil
}

// bind stores v in to. Its errors are worded to follow the field's key, and never quote v.
func (f field) bind(to reflect.Value, v value) error {
	switch to.Type() {
	case reflect.TypeFor[SurfaceID]():
		id, err := surfaceOf(v)
		to.SetInt(int64(id))
		return err
	case reflect.TypeFor[Size]():
		return bindSize(to, v)
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return f.bind(to.Elem(), v)
	case reflect.String:
		return f.bindString(to, v)
	case reflect.Bool:
		if v[0] != 't' && v[0] != 'f' {
			return errors.New("must be true or false")
		}
		to.SetBool(v[0] == 't')
		return nil
	case reflect.Int:
		n, err := strconv.ParseInt(string(v[:min(len(v), maxDigits+2)]), 10, 32)
		if err != nil {
			return errors.New("must be a 32-bit integer")
		}
		to.SetInt(n)
		return nil
	case reflect.Slice:
		return bindList(to, v)
	case reflect.Map:
		return bindEnv(to, v)
	default:
		return errors.New("has a type that cannot be relayed")
	}
}

func surfaceOf(v value) (SurfaceID, error) {
	if v.isString() {
		if id, err := ParseSurfaceID(v.text()); err == nil {
			return id, nil
		}
	}
	return NoSurface, errors.New(`must be a pane id such as "%3"`)
}

func bindSize(to reflect.Value, v value) error {
	size := string(v)
	if v.isString() {
		size = v.text()
	}
	digits := strings.TrimSuffix(size, "%")
	if digits == "" || len(digits) > maxDigits || strings.Trim(digits, "0123456789") != "" {
		return errors.New(`must be a number of cells, or a percentage such as "70%"`)
	}
	to.SetString(size)
	return nil
}

func (f field) bindString(to reflect.Value, v value) error {
	if !v.isString() {
		return errors.New("must be a string")
	}
	text := v.text()
	if f.enum != nil && !slices.Contains(f.enum, text) {
		return fmt.Errorf("must be one of %s", strings.Join(f.enum, ", "))
	}
	if f.key == keyDir && strings.Contains(text, "\x00") {
		return errors.New("must not hold a NUL")
	}
	to.SetString(text)
	return nil
}

// word returns a string that can be handed to exec.
func word(v value) (text string, ok bool) {
	if !v.isString() {
		return "", false
	}
	text = v.text()
	return text, !strings.Contains(text, "\x00")
}

func count(v value) (n int) {
	for range v.elements() {
		n++
	}
	return n
}

func bindList(to reflect.Value, v value) error {
	const want = "must be a list of strings without NUL"
	if !v.isArray() {
		return errors.New(want)
	}
	n := count(v)
	if n > maxItems {
		return fmt.Errorf("has more than %d words", maxItems)
	}
	words := slices.Grow([]string(nil), n)
	for element := range v.elements() {
		text, ok := word(element)
		if !ok {
			return errors.New(want)
		}
		words = append(words, text)
	}
	to.Set(reflect.ValueOf(words))
	return nil
}

func bindEnv(to reflect.Value, v value) error {
	const want = "must be an object of strings without NUL"
	if !v.isObject() {
		return errors.New(want)
	}
	n := count(v) / 2
	if n > maxItems {
		return fmt.Errorf("has more than %d names", maxItems)
	}
	if n == 0 {
		return nil
	}
	env := make(map[string]string, n)
	for name, element := range v.members() {
		text, ok := word(element)
		switch {
		case resemblesSelector(name):
			return fmt.Errorf("must not hold the selector %s", quoteKey(name))
		case name == "" || strings.ContainsAny(name, "=\x00"):
			return errors.New(`has a name that is empty, or holds "=" or NUL`)
		case !ok:
			return errors.New(want)
		}
		env[name] = text
	}
	to.Set(reflect.ValueOf(env))
	return nil
}

// resemblesSelector is false for a name in capitals: WORKSPACE_ID is a variable that real tools use.
func resemblesSelector(name string) bool {
	switch strings.ToLower(name) {
	case keyWorkspace, "preferred_workspace_id", "target_workspace_id",
		keySurface, "preferred_surface_id", "target_surface_id", "panel_id", "terminal_id":
		return name != strings.ToUpper(name)
	}
	return false
}

// quoteKey quotes the start of a key, and stops at a separator, since a secret value may follow.
func quoteKey(key string) string {
	if i := strings.IndexAny(key, "=: "); i >= 0 {
		key = key[:i+1]
	}
	return fmt.Sprintf("%+.32q", key)
}

// Surfaces returns every pane that r names: the selected one, then those in its parameters.
func (r Request) Surfaces() []SurfaceID {
	var ids []SurfaceID
	if r.Surface != NoSurface {
		ids = append(ids, r.Surface)
	}
	if r.Params == nil {
		return ids
	}
	params := reflect.ValueOf(r.Params)
	for _, f := range schemas()[r.Params.Method()] {
		v := reflect.Indirect(params.FieldByIndex(f.index))
		if v.IsValid() && v.Type() == reflect.TypeFor[SurfaceID]() {
			ids = append(ids, SurfaceID(v.Int()))
		}
	}
	return ids
}
