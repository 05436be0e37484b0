#!/usr/bin/env bash
# Run the kernels' tests as ARM code under qemu, on Debian. Arguments, if any, go to the ARM Python in their place.
# Needs qemu-user-static and uv. All that it fetches is kept in build/arm.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/build/arm
version=$(/usr/bin/py3versions --default --version)

if ! cmp -s pyproject.toml "$home/installed"; then
  rm -rf "$home/root" "$home/packages" "$home/apt"
  mkdir -p "$home"/apt/{lists,archives}/partial
  touch "$home/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::Cache=$home/apt")
  apt+=(-o "Dir::State=$home/apt" -o "Dir::State::status=$home/apt/status" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "python$version" libstdc++6 libgomp1
  for package in "$home"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$home/root"; done
  uv pip install --quiet --target "$home/packages" --python-platform aarch64-manylinux_2_34 \
    --python-version "$version" --only-binary :all: --requirements pyproject.toml --extra train pytest
  cp pyproject.toml "$home/installed"
fi

# Tests start `sys.executable`, so that must be something which this processor can run.
cat >"$home/python" <<END
#!/bin/sh
exec qemu-aarch64-static -cpu neoverse-n1 -L "$home/root" -0 "$home/python" "$home/root/usr/bin/python$version" "\$@"
END
chmod +x "$home/python"

export PYTHONHOME=$home/root/usr NUMBA_CACHE_DIR=$home/kernels
export PYTHONPATH=$PWD:$PWD/app:$PWD/models:$PWD/resources:$home/packages
(($#)) || set -- -m pytest -W ignore::pytest.PytestConfigWarning tests/engines
exec "$home/python" "$@"
