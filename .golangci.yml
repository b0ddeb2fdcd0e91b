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
        processor-seam:
          list-mode: lax
          files: ["!**/internal/proc/arch/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/proc/arch/amd64
              desc: ask the image for its ABI or its analyser
            - pkg: github.com/rankscope/rankscope/internal/proc/arch/arm64
              desc: ask the image for its ABI or its analyser
        # Data flows one way. Each rule lists all of the project that its folders may import.
        # docs/internals/architecture.md describes the folders.
        base:
          list-mode: lax
          files: ["**/internal/base/**", "**/internal/catalog/calls/**", "!$test"]
          deny: &project
            - pkg: github.com/rankscope/rankscope/
              desc: it comes later in the flow of data
          allow:
            - github.com/rankscope/rankscope/internal/base
        process:
          list-mode: lax
          files: ["**/internal/linux/**", "**/internal/proc/**", "**/internal/layouts/**", "**/pkg/target/**", "**/pkg/layout/**", "**/pkg/fabric/**", "!$test"]
          deny: *project
          allow:
            - github.com/rankscope/rankscope/internal/base
            - github.com/rankscope/rankscope/internal/linux
            - github.com/rankscope/rankscope/internal/proc
            - github.com/rankscope/rankscope/pkg/layout
            - github.com/rankscope/rankscope/pkg/target
        model:
          list-mode: lax
          files: ["**/pkg/mpi/**", "**/pkg/ompd/**", "**/pkg/snapshot/**", "!$test"]
          deny: *project
          allow:
            - github.com/rankscope/rankscope/internal/base
            - github.com/rankscope/rankscope/pkg/fabric
            - github.com/rankscope/rankscope/pkg/mpi
            - github.com/rankscope/rankscope/pkg/ompd
            - github.com/rankscope/rankscope/pkg/snapshot
            - github.com/rankscope/rankscope/pkg/target$
        reader:
          list-mode: lax
          files: ["**/internal/reader/**", "!**/internal/reader/mpi/mpich/learn/**", "!$test"]
          deny: *project
          allow:
            - github.com/rankscope/rankscope/internal/base
            - github.com/rankscope/rankscope/internal/catalog/calls
            - github.com/rankscope/rankscope/internal/layouts
            - github.com/rankscope/rankscope/internal/linux
            - github.com/rankscope/rankscope/internal/proc
            - github.com/rankscope/rankscope/internal/reader
            - github.com/rankscope/rankscope/pkg/layout
            - github.com/rankscope/rankscope/pkg/mpi
            - github.com/rankscope/rankscope/pkg/ompd
            - github.com/rankscope/rankscope/pkg/target$
        network:
          list-mode: lax
          files: ["**/internal/network/**", "!$test"]
          deny: *project
          allow:
            - github.com/rankscope/rankscope/internal/linux
            - github.com/rankscope/rankscope/pkg/snapshot
        syscalls:
          list-mode: lax
          files: ["**/internal/syscalls/**", "!$test"]
          deny: *project
          allow:
            - github.com/rankscope/rankscope/internal/linux
            - github.com/rankscope/rankscope/internal/proc
            - github.com/rankscope/rankscope/pkg/snapshot
            - github.com/rankscope/rankscope/pkg/target$
        diagnosis:
          list-mode: lax
          files: ["**/internal/catalog/waits/**", "**/pkg/diagnose/**", "!$test"]
          deny: *project
          allow:
            - github.com/rankscope/rankscope/internal/base
            - github.com/rankscope/rankscope/internal/catalog
            - github.com/rankscope/rankscope/pkg/fabric
            - github.com/rankscope/rankscope/pkg/mpi
            - github.com/rankscope/rankscope/pkg/ompd
            - github.com/rankscope/rankscope/pkg/snapshot
            - github.com/rankscope/rankscope/pkg/target$
        # These may import all but the folders that come after them.
        library:
          list-mode: lax
          files: ["**/pkg/**", "!**/pkg/render/**", "**/internal/traceio/**", "**/internal/reader/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/job
            - pkg: github.com/rankscope/rankscope/internal/monitor
            - pkg: github.com/rankscope/rankscope/internal/host
            - pkg: github.com/rankscope/rankscope/internal/render
            - pkg: github.com/rankscope/rankscope/internal/cli
            - pkg: github.com/rankscope/rankscope/internal/dev
        job:
          list-mode: lax
          files: ["**/internal/job/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/monitor
            - pkg: github.com/rankscope/rankscope/internal/host
            - pkg: github.com/rankscope/rankscope/internal/render
            - pkg: github.com/rankscope/rankscope/internal/cli
            - pkg: github.com/rankscope/rankscope/internal/dev
        monitor:
          list-mode: lax
          files: ["**/internal/monitor/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/host
            - pkg: github.com/rankscope/rankscope/internal/render
            - pkg: github.com/rankscope/rankscope/internal/cli
            - pkg: github.com/rankscope/rankscope/internal/dev
        host:
          list-mode: lax
          files: ["**/internal/host/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/render
            - pkg: github.com/rankscope/rankscope/internal/cli
            - pkg: github.com/rankscope/rankscope/internal/dev
        render:
          list-mode: lax
          files: ["**/internal/render/**", "**/pkg/render/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/cli
            - pkg: github.com/rankscope/rankscope/internal/dev
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/rankscope/rankscope/internal/dev
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
