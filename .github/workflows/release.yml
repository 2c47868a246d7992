# docs/extending.md has the steps of a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: tools/wheel
      - name: The tag must name the wheel's version
        if: github.ref_type == 'tag'
        run: ls "dist/hst-${GITHUB_REF_NAME#v}"-*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  try:
    needs: wheel
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        python: ["3.11", "3.13"] # One for each module in the wheel.
    container: python:${{ matrix.python }}-slim
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: wheel
      - name: Reconstruct, with only Python installed
        run: |
          pip install ./hst-*.whl
          hst-phantom -o scan.h5 --size 128
          hst-recon scan.h5 --preview scan.png
      - name: Test the package
        run: |
          pip install pytest h5py scipy
          python -m pytest -q -rs tests/python

  draft:
    needs: try
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheel
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" ./hst-*.whl --repo "$GITHUB_REPOSITORY" --draft --verify-tag \
            --notes "CHANGELOG.md says what is new."
