// Package filter is the allow-list between a far program and the real terminal.
package filter

// Options are the choices that policy makes.
type Options struct {
	Clipboard bool // OSC 52 writes pass
}

// Filter filters one stream. So far it passes only plain ASCII.
type Filter struct{}

func New(Options) *Filter { return &Filter{} }
func (f *Filter) Append(dst, src []byte) []byte {
	for _, b := range src {
		if b >= ' ' && b < 0x7f || b == '\r' || b == '\n' {
			dst = append(dst, b)
		}
	}
	return dst
}
func (f *Filter) Reset()          {}
func (f *Filter) Cleanup() []byte { return nil }

// Ground reports whether the stream is between sequences.
func (f *Filter) Ground() bool { return true }
