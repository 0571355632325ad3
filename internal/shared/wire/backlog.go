package wire

// KindHeld goes to a proxy that set Hello.Paced. While a long journal is being sent, it has a []Holding:
// the panes that are open now. An empty one says that the journal has all been sent.
const KindHeld Kind = 35

// Size is the length of the frame's encoding.
func (f Frame) Size() int { return headerSize + len(f.Payload) }
