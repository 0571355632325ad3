package authz

import (
	"slices"
	"strings"

	"tethermux/relay"
)

// OpenURLs says whether far programs may ask for a page to be opened on near.
type OpenURLs string

// The policies for URLs.
const (
	OpenAsk OpenURLs = "ask"
	OpenOff OpenURLs = "off"
)

// Uploads says what becomes of a paste that names files on near.
type Uploads string

// The policies for uploads. UploadImages asks about any file that is not an image.
const (
	UploadAsk    Uploads = "ask"
	UploadImages Uploads = "images"
	UploadOff    Uploads = "off"
)

// ListsHost reports whether OpenHosts has a name, which must be in lower case.
// "*.example.com" stands for every name under example.com, but not for that one.
func (p Policy) ListsHost(host string) bool {
	return slices.ContainsFunc(p.OpenHosts, func(pattern string) bool {
		pattern = strings.ToLower(pattern)
		return pattern == host || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
	})
}

// CheckUpload returns nil if the user may send files to the host.
func CheckUpload(policy Policy) *relay.Error {
	switch {
	case slices.Contains(policy.DenyMethods, relay.MethodUpload):
		return deny(relay.CodeMethodDenied, "denied by policy: deny_methods lists %s", relay.MethodUpload)
	case policy.Uploads != UploadAsk && policy.Uploads != UploadImages:
		return deny(relay.CodeMethodDenied, "denied by policy: uploads is off")
	}
	return nil
}

func checkOpenURL(policy Policy, call Call) *relay.Error {
	switch {
	case call.Detached:
		return deny(relay.CodeMethodDenied, "nobody is attached, so there is no browser to open it in")
	case policy.OpenURLs != OpenAsk:
		return deny(relay.CodeMethodDenied, "denied by policy: open_urls is off")
	case !call.CanAsk && call.Request.Fault == nil:
		return deny(relay.CodeMethodDenied, "%s did not come by a way on which the user can be asked", relay.MethodOpenURL)
	}
	return nil
}
