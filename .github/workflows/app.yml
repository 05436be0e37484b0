name: app

on:
  push:
    branches: [main]
    tags: ["*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  app:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-22.04 # the app needs the glibc that it was built with, or a later one
            program: dist/arf-denoise/arf-denoise
            installer: dist/*.deb
          - os: windows-latest
            program: dist/arf-denoise/arf-denoise.exe
            installer: dist/*-setup.exe
          - os: macos-latest
            program: dist/ARF Denoise.app/Contents/MacOS/arf-denoise
            installer: dist/*.dmg
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install --prefer-binary ".[package]"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          python -c "from arf_app.gui.shell.system_libraries import DEBIAN_PACKAGES; print(DEBIAN_PACKAGES)" |
            xargs sudo apt-get install -y
      - if: runner.os == 'Windows'
        run: |
          choco install --yes --no-progress nsis
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - run: python scripts/build_app.py
      - name: Export and play with the built app
        env:
          PROGRAM: ${{ matrix.program }}
          QT_QPA_PLATFORM: offscreen
        run: |
          "$PROGRAM" denoise demo demo.dcm --seconds 1
          "$PROGRAM" bench --window demo.dcm --seconds 1
      - uses: actions/upload-artifact@v4
        with:
          name: arf-denoise-${{ runner.os }}
          path: ${{ matrix.installer }}
          if-no-files-found: error
