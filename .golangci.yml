version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - gocyclo
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocyclo:
      min-complexity: 24 # the most branches that a function may have
    lll:
      line-length: 160
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [lll] # a struct tag cannot be broken
        source: '`(json|yaml|doc):"'
formatters:
  enable:
    - gofmt
run:
  allow-parallel-runners: true
  timeout: 20m
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
