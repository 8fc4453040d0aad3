#!/usr/bin/env bash
# Writes into dist/ a wheel of the built dslint and dsprep, with their libraries. pip puts the
# programs themselves on the PATH, so no Python starts before them. Needs the tool `wheel`.
set -euo pipefail
version=$(build/bin/dslint --version | cut -d' ' -f2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

stage=$work/stage
tools/stage.sh "$stage" dslint dsprep
glibc=$(sed -n 's/.* glibc \([0-9.]*\) .*/\1/p' "$stage/REQUIREMENTS")

data=$work/wheel/dskit-$version.data
info=$work/wheel/dskit-$version.dist-info
mkdir -p "$data"/{scripts,data/lib} "$info" dist
mv "$stage"/libexec/{dslint,dsprep} "$data/scripts/"
mv "$stage/lib" "$data/data/lib/dskit.libs"
mv "$stage/share" "$data/data/"
patchelf --set-rpath "\$ORIGIN/../lib/dskit.libs" "$data"/scripts/*
mv "$stage/licenses" "$info/"
cp LICENSE "$info/licenses/"

cat >"$info/METADATA" <<TEXT
Metadata-Version: 2.1
Name: dskit
Version: $version
Summary: $(sed -n 's/^description = "\(.*\)"$/\1/p' pyproject.toml)
License: Apache-2.0

Needs $(head -n 1 "$stage/REQUIREMENTS")
TEXT
cat >"$info/WHEEL" <<TEXT
Wheel-Version: 1.0
Generator: dskit
Root-Is-Purelib: false
Tag: py3-none-manylinux_${glibc/./_}_$(uname -m)
TEXT
wheel pack --dest-dir dist "$work/wheel"
