version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting
  settings:
    gocritic:
      disabled-checks:
        - dupSubExpr # x != x is how generic code tests for NaN
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # The linter does not see a call through a generic interface, which is how internal/private reaches these.
      - linters: [unused]
        text: 'private[A-Z]\w+ is unused'
      - linters: [unused]
        path: internal/private/private.go
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sluice/sluice]
