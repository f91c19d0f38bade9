# Fails a pull request that is surely more than 3% slower than where it left main.
# Change ./build.sh and ./program to your own, and set the repository variable BENCHDRIVE_GIT.
name: Benchmark
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The merge base needs the history.
      - name: Install benchdrive
        env:
          SOURCE: ${{ vars.BENCHDRIVE_GIT }}
        run: cargo install --locked --git "$SOURCE" benchdrive
      - name: Compare with the merge base
        run: |
          benchdrive --revisions merge-base:origin/main,. --build ./build.sh ./program \
            --budget gate --fail-above 3 \
            --out "$RUNNER_TEMP/evidence" --export-markdown - >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: evidence
          path: ${{ runner.temp }}/evidence
