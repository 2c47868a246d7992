# docs/nightly.md says what the runner needs. Pull requests do not start this, as they would run on your machine.
name: Nightly GPU suite

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly-gpu

jobs:
  nightly:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # For the list of commits since the last run.
          persist-credentials: false
      - name: Build, test and measure
        env:
          HST_TEST_DATA: ${{ vars.HST_TEST_DATA }}
        run: |
          # The runs kept lie outside the checkout, which is cleaned each time.
          kept=$HOME/hst-nightly
          rm -f "$kept"/{index.html,junit.xml,results.json}
          trap 'mkdir -p report && cp "$kept"/{index.html,junit.xml,results.json} report' EXIT
          tools/nightly --all --out "$kept"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: nightly-report
          path: report
