name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      # The tests read Debian 12's own builds of MPI and OpenMP. They trace processes,
      # make namespaces and dump cores.
      image: debian:12
      options: --privileged --init --ulimit core=-1 --shm-size=2g
    steps:
      - name: Install what the next steps need
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make gcc libc6-dev bzip2
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Put cores in the working folder
        run: echo core >/proc/sys/kernel/core_pattern
      - name: Trust the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
