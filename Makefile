# Jobs spin while they hang, so test packages run one at a time.
GOTEST = go test -p 1 -count=1
# Property tests draw the same cases in every run, unless this is set otherwise.
export RAPID_SEED ?= 1

.PHONY: build demo runtimes test test-all race lint generated bench layouts

build:
	CGO_ENABLED=0 go build -trimpath -o bin/rankscope ./cmd/rankscope

demo: build
	@scripts/install-runtimes demo
	@scripts/demo

runtimes:
	@scripts/install-runtimes test

test: runtimes
	$(GOTEST) -timeout 25m ./...

# Adds the soaks, and every program on every runtime.
test-all: runtimes
	RANKSCOPE_TEST_ALL=1 $(GOTEST) -timeout 3h ./...

# Package test runs the binary, which the race detector cannot see into.
race: runtimes
	$(GOTEST) -race $$(go list ./... | grep -v '/test$$')

lint:
	go vet ./...
	PATH="$$(scripts/install-runtimes lint):$$PATH" golangci-lint run

generated:
	@before=$$(find . -name '*_gen.*' | sort | xargs cksum); go generate ./... && \
	  [ "$$before" = "$$(find . -name '*_gen.*' | sort | xargs cksum)" ] || { echo 'Generated files were out of date. Commit the new ones.'; exit 1; }
	go mod tidy -diff

bench: runtimes
	go test -run '^$$' -bench . -benchtime 1x -timeout 1h ./test

# Learns the built-in tables anew, from the builds that the tests use.
layouts: build runtimes
	scripts/learn-layouts
