//go:build !embedhost

package hostbin

import "embed"

var embedded embed.FS
