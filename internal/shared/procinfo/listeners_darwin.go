package procinfo

// RemovedListeners returns nothing, since macOS tells of sockets only through libproc.
func RemovedListeners(string) map[string]int { return nil }
