#!/bin/sh
# usage: cross.sh OS/ARCH...
#
# Builds and vets everything, tests too, for each platform, and the stub for Windows.
set -eu
export CGO_ENABLED=0
for platform; do
	echo "build and vet: $platform"
	GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -buildvcs=false ./...
	GOOS=${platform%/*} GOARCH=${platform#*/} go vet -trimpath ./...
done
echo 'build and vet: the Windows stub'
GOOS=windows GOARCH=amd64 go build -trimpath -buildvcs=false -o /dev/null ./cmd/tethermux
GOOS=windows GOARCH=amd64 go vet -trimpath ./cmd/tethermux
