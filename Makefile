# Jobs spin while they hang, so test packages run one at a time.
GOTEST = go test -p 1 -count=1
# Property tests draw the same cases in every run, unless this is set otherwise.
export RAPID_SEED ?= 1
BIN = bin

.PHONY: build msgq demo runtimes test test-all race lint generated api bench layouts cross fuzz dist

build:
	CGO_ENABLED=0 go build -trimpath -o $(BIN)/rankscope ./cmd/rankscope

# The only part that needs a C compiler.
msgq:
	CGO_ENABLED=1 go build -trimpath -buildmode=c-shared -o $(BIN)/librankscope_msgq.so ./cmd/rankscope-msgq
	@rm $(BIN)/librankscope_msgq.h

demo: build
	@scripts/install-runtimes demo
	@scripts/demo

runtimes:
	@scripts/install-runtimes test

test: runtimes
	$(GOTEST) -timeout 28m ./...

# Adds the race detector, the soaks, and every program on every runtime.
test-all: runtimes race
	RANKSCOPE_TEST_ALL=1 $(GOTEST) -timeout 3h ./...

# These are the packages that start goroutines or share what they have read. Package test runs the binary, which the detector cannot see into.
race: runtimes
	$(GOTEST) -race -run '^Test' ./pkg/inspect ./pkg/target/live ./pkg/snapshot ./internal/job/cluster

lint:
	go vet ./...
	PATH="$$(scripts/install-runtimes lint):$$PATH"; golangci-lint run && \
	  CC=mpicc.openmpi golangci-lint run --build-tags mpi ./examples/delve/solver && ruff check . && mypy

generated:
	@before=$$(find . -name '*_gen.*' | sort | xargs cksum); go generate ./... && \
	  [ "$$before" = "$$(find . -name '*_gen.*' | sort | xargs cksum)" ] || { echo 'Generated files were out of date. Commit the new ones.'; exit 1; }
	go mod tidy -diff

# Records additions to the exported API. Once released, no line may go.
api:
	go test ./internal/dev/apicheck -run TestTheExportedAPI -update

bench: runtimes
	go test -run '^$$' -bench . -benchtime 1x -timeout 1h ./test

# Learns the built-in tables anew, from the builds that the tests use.
layouts: build runtimes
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
