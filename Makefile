# With the same flags everywhere, each package is compiled once for the tests and the binary.
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath
# `make lint` runs vet.
GOTEST = go test -vet=off -count=1
# Property tests draw the same cases in every run, unless this is set otherwise.
export RAPID_SEED ?= 1
BIN = bin

.PHONY: build msgq ompd demo runtimes quick test test-all race coverage golden snapshots vet lint generated api bench layouts cross fuzz dist

build:
	CGO_ENABLED=0 go build -o $(BIN)/rankscope ./cmd/rankscope

# The two libraries for debuggers are the only parts that need a C compiler.
msgq ompd:
	CGO_ENABLED=1 go build -buildmode=c-shared -o $(BIN)/librankscope_$@.so ./cmd/rankscope-$@
	@rm $(BIN)/librankscope_$@.h

demo: build
	@scripts/install-runtimes demo
	@scripts/demo

runtimes:
	@scripts/install-runtimes test

# Unit tests and golden files. It needs no root, no MPI and no network. Two examples that trace a program are left out.
quick:
	$(GOTEST) -short -skip '^Example(Check|Process_WhileStopped)$$' ./...

# The tests that start jobs take turns by a lock, so the others can run beside them.
test: runtimes
	$(GOTEST) -timeout 28m ./test ./...

# Adds the race detector, the soaks, every program on every runtime, and the builds for other systems.
test-all: runtimes race cross
	@scripts/install-runtimes test-all
	RANKSCOPE_TEST_ALL=1 $(GOTEST) -p 1 -timeout 5h ./...

# These packages start goroutines or share what they have read. Package test runs the binary, which the detector cannot see into.
race: runtimes
	$(GOTEST) -race -run '^Test' ./pkg/inspect ./pkg/target/live ./pkg/snapshot/... ./internal/job/...

# Fails unless the rules of the verdict are covered by their own tests.
coverage:
	@go test -vet=off -short -cover ./pkg/diagnose | awk '{ print } $$1 == "ok" && $$(NF-2) + 0 >= 90 { enough = 1 } END { exit !enough }'

# Rewrites the golden files from their snapshots. Read the difference before you commit it.
golden:
	$(GOTEST) ./test/golden -run TestTheOutputEqualsTheGoldenFile -update

# Runs a real job for each snapshot that is missing. Delete one to have it recorded anew.
snapshots: runtimes
	$(GOTEST) -timeout 28m ./test/golden -run TestEveryCaseHasASnapshot -record
	$(MAKE) golden

# The checks open the source files that cgo's output names. With -trimpath, Go's cache may give them the output of
# another checkout, whose files are different or gone.
vet lint: export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS))

vet:
	go vet ./...

# The linter's cache holds absolute paths. Filled from another folder, it makes the linter miss `nolint` and report
# generated files. So each checkout has its own, and starts a new one when it is moved.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.golangci_cache/$(subst /,_,$(CURDIR))
lint: vet
	go run ./internal/dev/density cmd examples internal pkg test
	PATH="$$(scripts/install-runtimes lint):$$PATH"; golangci-lint run && \
	  CC=mpicc.openmpi golangci-lint run --build-tags mpi ./examples/delve/solver && ruff check . && mypy

generated:
	@before=$$(find . -name '*_gen.*' | sort | xargs cksum); go generate ./... && \
	  [ "$$before" = "$$(find . -name '*_gen.*' | sort | xargs cksum)" ] || { echo 'Generated files were out of date. Commit the new ones.'; exit 1; }
	go mod tidy -diff

# Records additions to the exported API. Once released, no line may go.
api:
	$(GOTEST) ./internal/dev/apicheck -run TestTheExportedAPI -update

bench: runtimes
	$(GOTEST) -run '^$$' -bench . -benchtime 1x -timeout 1h ./test

# Learns the built-in tables anew, from the builds that the tests use.
layouts: build
	@scripts/install-runtimes test-all
	scripts/learn-layouts

# The other systems that the project builds for.
cross:
	GOOS=linux GOARCH=arm64 CGO_ENABLED=0 go build -o /dev/null ./cmd/rankscope
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 go build -o /dev/null ./cmd/rankscope

# Runs each fuzzer for FUZZTIME. `make test` runs only their seeds.
FUZZTIME = 1m
fuzz: runtimes
	@for package in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n1 dirname | sort -u); do \
	  for name in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$package/*_test.go); do \
	    go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x $$package || exit 1; done; done

# Static archives and Debian packages, in $(DIST).
DIST = dist
SYSTEMS = linux/amd64 linux/arm64 darwin/arm64 darwin/amd64
dist:
	scripts/dist "$(DIST)" $(SYSTEMS)
