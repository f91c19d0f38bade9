# Runs suite.toml on three runners, and merges their shards.
# Change ./build.sh and ./program to your own, and set the repository variable BENCHDRIVE_GIT.
name: Benchmark in shards
on: workflow_dispatch
permissions:
  contents: read
jobs:
  # Once, since the shards must all run the same executables.
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install benchdrive
        env:
          SOURCE: ${{ vars.BENCHDRIVE_GIT }}
        run: cargo install --locked --git "$SOURCE" benchdrive
      - name: Build
        # An archive keeps the executable bits, which an artifact loses.
        run: |
          ./build.sh
          cp "$(command -v benchdrive)" .
          tar -cf built.tar benchdrive program suite.toml
      - uses: actions/upload-artifact@v4
        with:
          name: built
          path: built.tar
  measure:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: built
      - name: Measure
        run: |
          tar -xf built.tar
          ./benchdrive suite suite.toml --shard "$SHARD/$SHARDS" --out "shard-$SHARD"
      # A shard that failed is kept too, so that it can be read or resumed.
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}
  # The suite's fail_above is applied here, to all the launches together.
  merge:
    needs: [build, measure]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
      - name: Merge
        run: |
          tar -xf built/built.tar
          ./benchdrive merge --out merged shard-* --export-markdown - >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: merged
          path: merged
