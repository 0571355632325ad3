#!/bin/sh
# Every tmux call in a pane starts the host binary, and so pays for whatever its packages do
# before main. This fails if it links a package known to be slow to start, or if init allocates
# more than it should. Allocations are counted because they, unlike time, repeat.
set -eu
ours=16 total=200

banned='^(net/http|os/user|crypto/tls|github.com/(alecthomas/kong|rs/zerolog|pelletier/go-toml.*)|golang.org/x/crypto/ssh)$'
deps=$(CGO_ENABLED=0 go list -deps ./cmd/tethermux-host)
if found=$(echo "$deps" | grep -E "$banned"); then
	printf 'the host binary must not link:\n%s\n' "$found" >&2
	exit 1
fi

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
CGO_ENABLED=0 go build -trimpath -buildvcs=false -o "$dir/tethermux-host" ./cmd/tethermux-host
GODEBUG=inittrace=1 "$dir/tethermux-host" hash 2>&1 >/dev/null | awk -v ours=$ours -v total=$total '
	$1 == "init" {
		sum += allocs = $(NF - 1)
		if ($2 ~ /^(tethermux\/|main$)/ && allocs > ours) {
			print $2 " allocates " allocs " times at init; use sync.OnceValue"
			failed = 1
		}
	}
	END {
		print "start-up: " sum + 0 " allocations at init, of " total " allowed"
		exit failed || sum == 0 || sum > total
	}'
