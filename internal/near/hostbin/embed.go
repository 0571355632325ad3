//go:build embedhost

package hostbin

import "embed"

// `go run ./scripts/packhost` writes these.
//
//go:embed embedded/*.gz
var embedded embed.FS
