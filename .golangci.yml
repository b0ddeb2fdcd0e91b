version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - exhaustive
    - gocognit
    - lll
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      # A default must be written out, so that a new kind meets a decision.
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 15
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      ignore-rules: [cancelled, rela]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        processor:
          list-mode: lax
          files: ["!**/internal/proc/arch/amd64/**"]
          deny:
            - pkg: golang.org/x/arch
              desc: only a processor's own package decodes its instructions
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
