//go:build embedhost

package hostbin

import "embed"

// `go run ./internal/hostbin/pack` writes these.
//
//go:embed embedded/*.gz
var embedded embed.FS
