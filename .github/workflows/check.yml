name: check

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y dicom3tools
      - run: python scripts/check.py
      - name: Denoise with an installed wheel, outside the checkout
        shell: bash
        run: |
          python -m pip install .
          cd "$RUNNER_TEMP"
          arf denoise demo demo.mp4 --seconds 1

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: pipx install uv
      - run: python3 scripts/check_wheels.py
