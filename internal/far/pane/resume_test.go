package pane

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/wire"
)

func TestSkippedInputIsLostOnlyIfItNeverArrived(t *testing.T) {
	terminal := openUntrimmed(Events{}, 80, 24, 10)
	keyboard, _ := terminal.Keyboard(wire.InputStart{Terminal: 7})
	keyboard.Press([]byte("abc"), func(int) {})
	_, lost := terminal.Keyboard(wire.InputStart{Terminal: 7, Offset: 3, Skipped: true})
	assert.False(t, lost)
	_, lost = terminal.Keyboard(wire.InputStart{Terminal: 7, Offset: 4, Skipped: true})
	assert.True(t, lost)
}
