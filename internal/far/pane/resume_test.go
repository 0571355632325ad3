package pane

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
)

// pipeSink has the output, with "<gap>" for each restart.
type pipeSink struct {
	strings.Builder
	NoLink
}

func (s *pipeSink) Output(data []byte, _ screen.Mark) { s.Write(data) }
func (s *pipeSink) Restart()                          { s.WriteString("<gap>") }

func openPipe(t *Terminal, received *uint64) (*View, *pipeSink) {
	sink := &pipeSink{}
	v := NewView(sink, wire.Open{Lead: true, Pipe: true, Received: received, Credit: 1000})
	t.Attach(v, wire.Size{})
	return v, sink
}

func TestAPipeGoesOnFromTheFirstByteThatItLacks(t *testing.T) {
	for _, suspended := range []bool{true, false} { // the next link may come before the last has ended
		terminal := openUntrimmed(Events{}, 80, 24, 10)
		first, _ := openPipe(terminal, nil)
		terminal.Print([]byte("arrived, lost, "))
		if suspended {
			terminal.Suspend(first)
		}
		terminal.Print([]byte("meanwhile, "))
		_, sink := openPipe(terminal, new(uint64(len("arrived, "))))
		terminal.Suspend(first)
		terminal.Print([]byte("later"))
		assert.Equal(t, "lost, meanwhile, later", sink.String())
	}
}

func TestAPipeThatCannotGoOnIsTold(t *testing.T) {
	terminal := openUntrimmed(Events{}, 80, 24, 10)
	first, _ := openPipe(terminal, nil)
	terminal.Suspend(first)
	terminal.Print([]byte(strings.Repeat("x", 2*maxPending)))
	_, sink := openPipe(terminal, new(uint64(0)))
	assert.True(t, strings.HasPrefix(sink.String(), "<gap>"))
}

func TestSkippedInputIsLostOnlyIfItNeverArrived(t *testing.T) {
	terminal := openUntrimmed(Events{}, 80, 24, 10)
	keyboard, _ := terminal.Keyboard(wire.InputStart{Terminal: 7})
	keyboard.Press([]byte("abc"), func(int) {})
	_, lost := terminal.Keyboard(wire.InputStart{Terminal: 7, Offset: 3, Skipped: true})
	assert.False(t, lost)
	_, lost = terminal.Keyboard(wire.InputStart{Terminal: 7, Offset: 4, Skipped: true})
	assert.True(t, lost)
}
