version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    misspell:
      ignore-rules: [cancelled, rela]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
