# local.mk, if there is one, holds your own settings, such as PLATFORMS = linux/amd64.
-include local.mk

# PLATFORMS are the hosts that bin/tethermux can serve, as os/arch.
PLATFORMS      ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
PREFIX         ?= /usr/local
CLAUDE_VERSION ?= 2.1.358
OTHER_AGENTS   ?= @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
FUZZTIME       ?= 20s
VERSION        ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null)),0.1.0-dev)
COMMIT         ?= $(or $(shell git rev-parse --short=12 HEAD 2>/dev/null),unknown)
COMMIT_TIME    ?= $(shell git log -1 --format=%ct 2>/dev/null)

# Go's Green Tea collector keeps its marks at the far end of each span, so small heaps touch more pages: with it a team of six
# takes 6% more memory and is no faster. A Go that no longer offers the choice fails here, and leaves the variable empty.
GOEXPERIMENT ?= $(shell GOEXPERIMENT=nogreenteagc go env GOEXPERIMENT 2>/dev/null)
export GOEXPERIMENT := $(GOEXPERIMENT)

SELF     = tethermux/internal/near/self
GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags embedhost \
	-ldflags '-s -w -X $(SELF).version=$(VERSION) -X $(SELF).commit=$(COMMIT) -X $(SELF).commitTime=$(COMMIT_TIME)'

.PHONY: build hosts demo test test-viewers test-claude test-agents lint cross fuzz soak bench install uninstall dist clean help

build: hosts ## build bin/tethermux, with a host binary for each of PLATFORMS inside
	$(GO_BUILD) -o bin/tethermux ./cmd/tethermux

hosts:
	go run ./scripts/packhost $(PLATFORMS)

# The demo never leaves this machine, so it need not wait for the other platforms.
demo: ## watch a scripted team; needs no account and no server
	@scripts/need.sh tmux
	@test -x bin/demo/tethermux || echo 'Building; the first time takes a minute.'
	@go run ./scripts/packhost "$$(go env GOOS)/$$(go env GOARCH)" >/dev/null
	@$(GO_BUILD) -o bin/demo/tethermux ./cmd/tethermux
	@scripts/demo.sh bin/demo/tethermux

# Many tests build the program and run it, so Go's cache cannot tell when their results are stale.
test: ## run the tests, with the race detector
	@scripts/need.sh tmux sshd ssh cc --optional zsh fish tcsh direnv vim less busybox script dropbear qemu-aarch64-static logger tmuxp tmuxinator
	go test -race -count 1 -timeout 30m ./...

test-viewers: ## run the viewers' tests against the real terminals and multiplexers
	@scripts/need.sh tmux
	tools=$$(scripts/viewer-tools.sh) && \
	PATH="$$tools:$$PATH" go test -tags viewers -count 1 -timeout 30m ./internal/near/viewer/... ./internal/test/conformance && \
	PATH="$$tools/newest:$$PATH" go test -tags viewers -count 1 -run 'TestConformance/(tmux|private)|ITerm2' ./internal/test/conformance && \
	PATH="$$tools/newest:$$PATH" go test -count 1 ./internal/near/viewer/tmux

test-claude: ## run the real Claude Code, at CLAUDE_VERSION, against a mock API
	@scripts/need.sh tmux npm
	scripts/test-claude.sh $(CLAUDE_VERSION)

test-agents: ## run the real Codex, Gemini CLI and opencode, at OTHER_AGENTS, against a mock API
	@scripts/need.sh tmux npm
	scripts/test-agents.sh $(OTHER_AGENTS)

lint: hosts ## run golangci-lint and go vet on everything, and check the shim's start-up
	scripts/lint.sh
	scripts/startup.sh

cross: ## build and vet everything for each of PLATFORMS
	scripts/cross.sh $(PLATFORMS)

fuzz: ## run every fuzz target for FUZZTIME
	scripts/fuzz.sh $(FUZZTIME)

soak: ## put working teams through a thousand faults; FAULTS=10000 for more
	@scripts/need.sh tmux sshd ssh
	TETHERMUX_SOAK_FAULTS=$(or $(FAULTS),1000) go test -run TestFaults -count 1 -v -timeout 2h ./internal/test/e2e

bench: build ## measure against ssh with tmux; ROW=echo for one row
	@scripts/need.sh tmux sshd ssh --optional mosh
	TETHERMUX_TEST_BINARY='$(CURDIR)/bin/tethermux' \
		TETHERMUX_TEST_CLAUDE=$$(! printf '%s\n' answer team-bytes typing-claude | grep -Eqx '$(or $(ROW),.*)' || scripts/claude.sh $(CLAUDE_VERSION)) \
		go test ./scripts/bench -run '^$$' -bench 'Row/^($(or $(ROW),.*))$$' -benchtime 1x -timeout 1h

install: build ## install the program, completions and man page under PREFIX
	scripts/install.sh bin/tethermux '$(DESTDIR)$(PREFIX)'

uninstall: ## remove what install put under PREFIX
	scripts/install.sh --remove '$(DESTDIR)$(PREFIX)'

dist: build ## write an archive for each of PLATFORMS, and checksums, to dist/
	rm -rf dist
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) -o dist/tethermux_$(VERSION)_$${os}_$$arch/tethermux ./cmd/tethermux || exit; \
	done
	scripts/dist.sh bin/tethermux dist

clean: ## remove what the other targets made
	rm -rf bin dist .tools
	git clean -fdqX internal/near/hostbin 2>/dev/null || true

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' Makefile
