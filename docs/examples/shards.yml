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
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}
  merge:
    needs: measure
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
