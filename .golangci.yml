version: "2"

run:
  timeout: 15m
  build-tags:
    - viewers
    - claude

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # A file's path says which machine runs it. Only cmd/tethermux joins the two sides.
    depguard:
      rules:
        near:
          files: ["${base-path}/internal/near/**", "${base-path}/relay/proxy/**"]
          deny:
            - { pkg: tethermux/internal/far, desc: near code must not import far code }
            - { pkg: tethermux/shim, desc: near code must not import far code }
        far:
          files: ["${base-path}/internal/far/**", "${base-path}/shim/**", "${base-path}/cmd/tethermux-host/**"]
          deny:
            - { pkg: tethermux/internal/near, desc: far code must not import near code }
            - { pkg: tethermux/relay/proxy, desc: far code must not import near code }
        shared:
          files: ["${base-path}/internal/shared/**"]
          deny:
            - { pkg: tethermux/internal/near, desc: shared code must import neither side }
            - { pkg: tethermux/relay/proxy, desc: shared code must import neither side }
            - { pkg: tethermux/internal/far, desc: shared code must import neither side }
            - { pkg: tethermux/shim, desc: shared code must import neither side }
        core:
          files: ["${base-path}/relay/*.go", "${base-path}/authz/*.go", "${base-path}/planner/*.go", "!$test"]
          deny:
            - { pkg: tethermux/internal, desc: the core depends on no other part }
            - { pkg: tethermux/shim, desc: the core depends on no other part }
            - { pkg: tethermux/relay/proxy, desc: the core depends on no other part }
            - { pkg: os, desc: the core does no I/O }
            - { pkg: net, desc: the core does no I/O }
            - { pkg: syscall, desc: the core does no I/O }
            - { pkg: golang.org/x/sys, desc: the core does no I/O }
        product:
          files: ["!$test", "!${base-path}/internal/test/**"]
          deny:
            - { pkg: tethermux/internal/test, desc: only tests may import test code }
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: var-declaration
    gocritic:
      disabled-checks:
        - appendAssign
        - ifElseChain
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Unchecked Close, Flush, Remove and prints.
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
