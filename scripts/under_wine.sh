#!/usr/bin/env bash
# Run the tests in a Windows Python under Wine, on Linux. Arguments, if any, go to that Python in their place.
# Needs wine, xvfb-run, the DejaVu fonts, micromamba and uv. All that it fetches is kept in build/wine.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/build/wine

if ! cmp -s pyproject.toml "$home/installed"; then
  rm -rf "$home/python"
  micromamba create --quiet --yes --prefix "$home/python" --platform win-64 --channel conda-forge python=3.12
  rm "$home/python/DLLs/_wmi.pyd" # it crashes Wine 8, and Python does without it
  # Later releases of PyQt6 and pydantic call functions of Windows that Wine 8 lacks.
  uv pip install --quiet --target "$home/python/Lib/site-packages" --python-platform windows --python-version 3.12 \
    --only-binary :all: --requirements pyproject.toml --extra train --extra package \
    pytest pytest-qt PyQt6==6.8.1 pydantic==2.7.1
  cp pyproject.toml "$home/installed"
fi
uv pip install --quiet --target "$home/python/Lib/site-packages" --no-deps --reinstall .

export WINEPREFIX=$home/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase,msvcp140=n,b"
export WINEPATH=Z:$home/python/Library/bin NUMBA_CACHE_DIR=Z:$home/kernels
install -D --target-directory "$WINEPREFIX/drive_c/windows/Fonts" /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf
(($#)) || set -- -P -m pytest --ignore tests/training
# Wine gives Python no usable handles for a file or a closed stream, but does for pipes.
true | xvfb-run --auto-servernum wine "$home/python/python.exe" "$@" 2>&1 | cat
