package kitty

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyATabBehindAnotherIsHidden(t *testing.T) {
	const osWindows = `[
		{"tabs":[{"is_active":true,"windows":[{"id":1}]},{"windows":[{"id":2}]}]},
		{"tabs":[{"windows":[{"id":3}]},{"windows":[{"id":4}]}]}]`
	listenOn, _ := standIn(t, map[string]string{"ls": fmt.Sprintf(`{"ok":true,"data":%q}`, osWindows)})
	v, err := Attach(t.Context(), listenOn, "1")
	require.NoError(t, err)
	visibility, err := v.Look(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{"1": false, "2": true, "3": false, "4": false}, visibility.Hidden)
}
