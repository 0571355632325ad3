package relay

// Code says why a request was not carried out.
type Code string

// The gate's denials, in the order in which it checks for them.
const (
	CodeInvalidRequest  Code = "invalid_request"
	CodeAuthentication  Code = "remote_relay_authentication_failed"
	CodeMethodDenied    Code = "remote_relay_method_denied"
	CodeWorkspaceDenied Code = "remote_relay_workspace_denied"
	CodeSurfaceDenied   Code = "remote_relay_surface_denied"
	CodeInvalidParams   Code = "invalid_params"
	CodeLimitExceeded   Code = "limit_exceeded"
)

const (
	// CodeUnavailable means that the request could not be put on record, or the link cannot carry it.
	CodeUnavailable Code = "unavailable"
	// CodeFailed means that the request was allowed, and carrying it out failed.
	CodeFailed Code = "failed"
)

// Error is a coded refusal or failure.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
