name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v7
      - run: .ci/run
