package relay

// MethodForward is a port forward that the user starts.
const MethodForward Method = "desk.forward"

// NearMethods lists what only the user can start. The audit log and deny_methods use these names,
// but no request can: they are not Known.
func NearMethods() []Method { return []Method{MethodForward, MethodUpload} }
