//go:build embedtmux

package quicktmux

import _ "embed"

// `go run ./scripts/packhost` writes this, for one platform at a time.
//
//go:embed tethermux-tmux
var program string
