package filter

import "slices"

// BracketedPaste reports whether the stream has asked for pastes to be marked.
func (f *Filter) BracketedPaste() bool { return f.changed.switched[slices.Index(switches[:], 2004)] }
