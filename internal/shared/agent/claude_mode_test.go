package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClaudeModeIsReadOnlyFromTheFooter(t *testing.T) {
	for footer, want := range map[string]string{
		"  ⏸ manual mode on · ? for shortcuts":      "default",
		"  ⏵⏵ accept edits on (shift+tab to cycle)": "acceptEdits",
		"  Press Ctrl-C again to exit":              "",
	} {
		rows := []string{"  ⏵⏵ bypass permissions on", "────────", "❯ ⏵⏵ auto mode on", "────────", footer}
		assert.Equal(t, want, ClaudeMode(Screen{Rows: rows, CursorY: 2}))
	}
}
