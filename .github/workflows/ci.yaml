name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # The local cluster makes network and mount namespaces.
      options: --privileged
    env:
      TARGET: ${{ (github.event_name == 'push' || github.event_name == 'pull_request') && 'test' || 'test-all' }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make zstd
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - uses: actions/cache@v4
        with:
          # The controllers' CRDs are read from their modules.
          path: |
            ~/.cache/gangway
            ~/.cache/ccache
            ~/go/pkg/mod/sigs.k8s.io/kueue@*
            ~/go/pkg/mod/github.com/argoproj
            ~/go/pkg/mod/github.com/kubeflow
            ~/go/pkg/mod/github.com/tektoncd
          key: ${{ hashFiles('hack/tools/**', 'hack/requirements.txt') }}-${{ github.sha }}
          restore-keys: ${{ hashFiles('hack/tools/**', 'hack/requirements.txt') }}-
      - run: make "$TARGET"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: cluster-logs
          path: /tmp/gangway-lab-*/*.log

  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag gangway .
      - run: docker run --rm --read-only gangway --help
