#!/bin/sh
# Runs go vet and golangci-lint on everything, tests too. If the right golangci-lint is not on
# PATH, it is built into .tools.
set -eu
version=2.15.0
PATH=$PWD/.tools:$PATH

if [ "$(golangci-lint version --short 2>/dev/null)" != $version ]; then
	echo "Building golangci-lint $version into .tools" >&2
	GOBIN=$PWD/.tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version
	hash -r
fi

set -x
go vet ./...
go vet -tags embedhost,viewers,claude ./...
golangci-lint run --allow-serial-runners ./...
