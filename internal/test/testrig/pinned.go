package testrig

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Pinned returns a sample of a stored format from testdata. If that is missing, it is written from the bytes of today.
func Pinned(t testing.TB, name string, today []byte) []byte {
	t.Helper()
	path := filepath.Join("testdata", name)
	pinned, err := os.ReadFile(path)
	if err != nil {
		require.NoError(t, os.MkdirAll("testdata", 0o700))
		require.NoError(t, os.WriteFile(path, today, 0o600))
		t.Fatalf("%s was missing; commit it, and never change it once it is released", path)
	}
	return pinned
}

// Filled fails the test for each field that is zero wherever it occurs in a sample, which therefore does not pin it.
// Of a type that has exported fields, only those are stored. except lists types and fields, as in "wire.Pane.Title".
func Filled(t testing.TB, sample any, except ...string) {
	t.Helper()
	isSet := map[string]bool{}
	noteFields(reflect.ValueOf(sample), isSet)
	for field, set := range isSet {
		excepted := slices.ContainsFunc(except, func(name string) bool { return strings.HasPrefix(field+".", name+".") })
		if !set && !excepted {
			t.Errorf("%s is saved for the next daemon, and no sample has it; pin one that does", field)
		}
	}
}

func noteFields(v reflect.Value, isSet map[string]bool) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		noteFields(v.Elem(), isSet)
	case kind == reflect.Slice || kind == reflect.Map:
		for _, element := range v.Seq2() {
			noteFields(element, isSet)
		}
	case kind == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		hasExported := slices.ContainsFunc(reflect.VisibleFields(v.Type()), reflect.StructField.IsExported)
		for field, value := range v.Fields() {
			if field.IsExported() || !hasExported {
				name := v.Type().String() + "." + field.Name
				isSet[name] = isSet[name] || !value.IsZero()
				noteFields(value, isSet)
			}
		}
	}
}
