# Pins new releases, rebuilds and measures every pin to catch decay, and republishes.
name: Refresh

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: refresh

env:
  LEAKBENCH_MACHINE: github

jobs:
  cases:
    runs-on: ubuntu-24.04
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v7
      - id: list
        run: |
          names=$(find cases -name case.toml | cut -d/ -f2 | jq -Rcn '[inputs]')
          echo "names=$names" >> "$GITHUB_OUTPUT"

  measure:
    needs: cases
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        case: ${{ fromJSON(needs.cases.outputs.names) }}
    env:
      CASE: ${{ matrix.case }}
    steps:
      # New releases are other people's code: this job holds no credential that can write.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: make install
      - name: Pin new releases
        run: .venv/bin/leakbench pin "$CASE" --newer
      - name: Rebuild and measure every pin
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/leakbench cache --prune
          .venv/bin/python -m tools.remeasure "$CASE" --results results
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: case-${{ matrix.case }}
          path: |
            cases/${{ matrix.case }}/locks
            results/github/traces/${{ matrix.case }}

  store:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: case-*
          merge-multiple: true
          path: ${{ runner.temp }}/measured
      - run: .github/store-results "$RUNNER_TEMP/measured" "$GITHUB_REF_NAME"

  publish:
    needs: store
    if: ${{ !cancelled() && needs.store.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      actions: write
    steps:
      # A push made with the workflow's token starts no other workflow.
      - run: gh workflow run pages.yml --repo "$GITHUB_REPOSITORY" --ref "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
