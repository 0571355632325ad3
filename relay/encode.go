package relay

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// Encode returns r as one line, without the newline. Bytes that are not UTF-8 become U+FFFD.
// A faulty request decodes to a fault with the same code, so passing one on never makes it valid.
func Encode(r Request) []byte {
	out := append(make([]byte, 0, 256), '{')
	out = appendString(appendKey(out, "id"), r.ID)
	out = appendString(appendKey(out, "method"), string(r.Method))
	out = append(appendKey(out, "params"), '{')
	if r.Workspace != "" {
		out = appendString(appendKey(out, keyWorkspace), string(r.Workspace))
	}
	if r.Surface != NoSurface {
		out = appendString(appendKey(out, keySurface), r.Surface.String())
	}
	out = append(appendFields(out, r.Params), '}')
	return append(appendFault(out, r), '}')
}

// EncodeParams returns p as a JSON object without selectors, or nil if it would be empty.
func EncodeParams(p Params) []byte {
	out := appendFields([]byte{'{'}, p)
	if len(out) == 1 {
		return nil
	}
	return append(out, '}')
}

// appendFault adds an unknown key, which is invalid_params, or adds it twice, which is invalid_request.
func appendFault(out []byte, r Request) []byte {
	const unknownKey = `,"refused":true`
	switch {
	case r.Fault != nil && r.Fault.Code == CodeInvalidRequest:
		return append(out, unknownKey+unknownKey...)
	case r.Fault != nil, r.Params == nil && r.Method.Known():
		return append(out, unknownKey...)
	}
	return out
}

func appendKey(out []byte, key string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendString(out, key), ':')
}

func appendFields(out []byte, p Params) []byte {
	if p == nil {
		return out
	}
	params := reflect.ValueOf(p)
	for _, f := range schemas()[p.Method()] {
		if v := params.FieldByIndex(f.index); f.required || !v.IsZero() {
			out = appendValue(appendKey(out, f.key), v)
		}
	}
	return out
}

func appendValue(out []byte, v reflect.Value) []byte {
	if v.Kind() == reflect.Pointer && !v.IsNil() {
		v = v.Elem()
	}
	switch typed := v.Interface().(type) {
	case SurfaceID:
		return appendString(out, typed.String())
	case bool:
		return strconv.AppendBool(out, typed)
	case int:
		return strconv.AppendInt(out, int64(typed), 10)
	case []string:
		out = append(out, '[')
		for i, text := range typed {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendString(out, text)
		}
		return append(out, ']')
	case map[string]string:
		out = append(out, '{')
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			out = appendString(appendKey(out, name), typed[name])
		}
		return append(out, '}')
	}
	if v.Kind() == reflect.String {
		return appendString(out, v.String())
	}
	return append(out, "null"...)
}

// Methods returns the names in the method table.
func Methods() []Method {
	names := make([]Method, len(methods))
	for i, spec := range methods {
		names[i] = spec.method
	}
	return names
}
