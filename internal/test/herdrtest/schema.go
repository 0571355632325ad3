package herdrtest

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
)

// SchemaFile finds what `herdr api schema --json` prints, which is herdr's and is not kept here:
// at $TETHERMUX_HERDR_SCHEMA, or in a project beside this checkout. It returns "" if there is none.
func SchemaFile() string {
	if path := os.Getenv("TETHERMUX_HERDR_SCHEMA"); path != "" {
		return path
	}
	_, here, _, _ := runtime.Caller(0)
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(here), "../../../../*/facts/herdr-api.schema.json"))
	if len(found) == 0 {
		return ""
	}
	return found[0]
}

var schemas = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	path := SchemaFile()
	if path == "" {
		return nil, nil
	}
	compiler := jsonschema.NewCompiler()
	kinds := map[string]*jsonschema.Schema{}
	for _, kind := range []string{"request", "success_response", "error_response", "event"} {
		var err error
		if kinds[kind], err = compiler.Compile(path + "#/schemas/" + kind); err != nil {
			return nil, err
		}
	}
	return kinds, nil
})

// Validate checks a line against one of the schema's kinds of message, if there is a schema.
func Validate(kind string, line []byte) error {
	kinds, err := schemas()
	if kinds == nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(line))
	if err != nil {
		return err
	}
	return kinds[kind].Validate(value)
}

func requireValid(t testing.TB, kind string, line []byte) {
	if err := Validate(kind, line); err != nil {
		assert.Failf(t, "not in herdr's schema", "%s\n%.2000s", line, err)
	}
}
