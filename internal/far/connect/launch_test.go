//go:build unported

package connect

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
)

func TestChooseName(t *testing.T) {
	wanted := wire.Launch{Names: []string{"a", "b", "c"}, Purpose: wire.Purpose{Kind: launch.KindClaude, Dir: "/app"}}
	same := wire.Status{Features: features, Purpose: wanted.Purpose}
	shell := wire.Status{Features: features, Purpose: wire.Purpose{Kind: launch.KindShell, Dir: "/app"}}
	elsewhere := wire.Status{Features: features, Purpose: wire.Purpose{Kind: launch.KindClaude, Dir: "/web"}}
	for name, test := range map[string]struct {
		guess, want string
		running     map[string]wire.Status
	}{
		"the guess is free":           {"b", "b", nil},
		"another kind or directory":   {"a", "c", map[string]wire.Status{"a": shell, "b": elsewhere}},
		"a match beats a free name":   {"a", "c", map[string]wire.Status{"c": same}},
		"a released daemon may be it": {"a", "a", map[string]wire.Status{"a": {}}},
		"a match beats that":          {"a", "b", map[string]wire.Status{"a": {}, "b": same}},
		"all are taken":               {"a", "", map[string]wire.Status{"a": shell, "b": shell, "c": shell}},
	} {
		assert.Equal(t, test.want, chooseName(test.guess, wanted, func(name string) (wire.Status, error) {
			if status, runs := test.running[name]; runs {
				return status, nil
			}
			return wire.Status{}, errNoDaemon
		}), name)
	}
}
