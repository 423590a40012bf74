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
    # The linters' versions, and a Chromium that is a plain package, are Debian 12's.
    container:
      image: debian:12
      # TSan turns address randomisation off, which the default seccomp profile refuses.
      options: --init --security-opt seccomp=unconfined
    timeout-minutes: 40
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run
