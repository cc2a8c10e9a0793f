# Builds the downloads for every system, and tries each there. Publishing them is done by hand.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  # The runtimes and the samples are WebAssembly, so every system gets the same ones.
  contents:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: astral-sh/setup-uv@v7
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo xtask dist --contents
      - uses: actions/upload-artifact@v6
        with:
          name: contents
          path: target/dist-contents
          include-hidden-files: true
          if-no-files-found: error

  downloads:
    needs: contents
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: astral-sh/setup-uv@v7
      - uses: actions/download-artifact@v7
        with:
          name: contents
          path: target/dist-contents
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo xtask dist --from target/dist-contents
      - uses: actions/upload-artifact@v6
        with:
          name: downloads-${{ matrix.os }}
          path: target/dist
          if-no-files-found: error
