package connect

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
)

func TestChooseName(t *testing.T) {
	wanted := wire.Launch{Names: []string{"a", "b", "c"}, Purpose: wire.Purpose{Kind: launch.KindClaude, Dir: "/app"}}
	same := wire.Status{Purpose: wanted.Purpose}
	shell := wire.Status{Purpose: wire.Purpose{Kind: launch.KindShell, Dir: "/app"}}
	elsewhere := wire.Status{Purpose: wire.Purpose{Kind: launch.KindClaude, Dir: "/web"}}
	for name, test := range map[string]struct {
		guess, want string
		running     map[string]wire.Status
	}{
		"the guess is free":         {"b", "b", nil},
		"another kind or directory": {"a", "c", map[string]wire.Status{"a": shell, "b": elsewhere}},
		"a match beats a free name": {"a", "c", map[string]wire.Status{"c": same}},
		"an older daemon may be it": {"a", "a", map[string]wire.Status{"a": {Older: true}}},
		"a match beats that":        {"a", "b", map[string]wire.Status{"a": {Older: true}, "b": same}},
		"all are taken":             {"a", "", map[string]wire.Status{"a": shell, "b": shell, "c": shell}},
	} {
		assert.Equal(t, test.want, chooseName(test.guess, wanted, func(name string) (wire.Status, error) {
			status, runs := test.running[name]
			switch {
			case !runs:
				return status, wire.Gone
			case status.Older:
				return wire.Status{}, wire.Older
			}
			return status, nil
		}), name)
	}
}
