package wire

import (
	"encoding/binary"
	"fmt"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

// Overdraft is the credit that a lead's view has beyond Open.Credit. It is for the last painting of a pane that closes.
const Overdraft = 2 << 20

// Size is a terminal's, in cells. Zero means that there is no terminal.
type Size struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Open starts a view of a pane.
type Open struct {
	Surface relay.SurfaceID `json:"surface"`
	Size    Size            `json:"size"`
	// Since is where the viewer's last output of this pane left it, and so how much history it has already.
	Since  screen.Place `json:"since,omitzero"`
	Credit int          `json:"credit"`
	// Lead marks the proxy's own terminal, which outlives the pane and so gets its last output.
	Lead bool `json:"lead,omitempty"`
	// First marks the view that follows a Launch at once. It is refused unless that has started the workspace.
	First bool       `json:"first,omitempty"`
	Input InputStart `json:"input,omitzero"`
}

// InputStart places a view's input among all that one terminal has sent to the pane, so that it can be sent again
// and the pane still gets each byte once.
type InputStart struct {
	// Terminal is a random number, and Offset counts what that sent before this view's first byte.
	Terminal uint64 `json:"terminal"`
	Offset   uint64 `json:"offset"`
	// Skipped is set if input before Offset was given up unconfirmed.
	Skipped bool `json:"skipped,omitempty"`
}

// ViewEvent is what a daemon says of a view beside its output.
type ViewEvent byte

const (
	// PaintingStarts says that a sequence which the output left unfinished will not go on.
	PaintingStarts ViewEvent = iota + 1
	// PaintingEnds says that the whole screen has been drawn.
	PaintingEnds
	// InputLost says that some of the input which InputStart skipped had never arrived.
	InputLost
)

// AppendOutput returns a pane's bytes, behind the place that they reach.
func AppendOutput(b []byte, reached screen.Place, data []byte) []byte {
	for _, n := range [...]uint64{uint64(reached.Mark), uint64(reached.Row), uint64(reached.Scrolled), uint64(reached.Cols), uint64(reached.Rows)} {
		b = binary.AppendUvarint(b, n)
	}
	return append(b, data...)
}

// SplitOutput undoes AppendOutput.
func SplitOutput(message []byte) (reached screen.Place, data []byte, err error) {
	var numbers [5]uint64
	for i := range numbers {
		n, size := binary.Uvarint(message)
		if size <= 0 {
			return reached, nil, fmt.Errorf("%w: output without its place", link.ErrProtocol)
		}
		numbers[i], message = n, message[size:]
	}
	reached = screen.Place{Mark: screen.Mark(numbers[0]), Row: int(numbers[1]), Scrolled: int(numbers[2]), Cols: int(numbers[3]), Rows: int(numbers[4])}
	return reached, message, nil
}

// Visibility says which panes the user can see. Those that it leaves out are in view, or may be.
type Visibility struct {
	Hidden  []relay.SurfaceID `json:"hidden,omitempty"`
	Focused []relay.SurfaceID `json:"focused,omitempty"`
}

// The streams of a lead that runs on pipes.
const (
	Stdin = iota
	Stdout
	Stderr
)

// PipeRequest names one of those streams, and the offset at which this call's bytes start.
type PipeRequest struct {
	Stream int    `json:"stream"`
	Offset uint64 `json:"offset"`
}
