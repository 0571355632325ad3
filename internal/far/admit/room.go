package admit

// What can wait, such as agents' tool calls, may take this much of the journal.
const (
	// spareAttached is little, because a request's verdict waits behind it.
	spareAttached = 256 << 10
	// spareDetached is a quarter of the size at which requests are refused.
	spareDetached = 32 << 20
)

// HasSpareRoom reports whether the journal takes entries that could also be made later.
func (a *Admitter) HasSpareRoom() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.feed == nil {
		return a.journal.Size() < spareDetached
	}
	return a.journal.Size() < spareAttached
}
