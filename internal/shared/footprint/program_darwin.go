package footprint

// unmapProgram has nothing to do: macOS does not charge a process for its program's clean pages.
func unmapProgram() {}
