#!/usr/bin/env bash
# Lints the given files, or all of them. `./dev lint` installs the linters and calls this.
set -euo pipefail

if (($#)); then
  files=$(printf '%s\n' "$@")
else
  files=$(git ls-files --cached --others --exclude-standard)
fi
matching() { grep -E "$1" <<<"$files" || true; }

# no_includes PATTERN FOLDER...: includes point one way, and only train/ sees Torch or CUDA.
no_includes() { if grep -rnE "^#include [<\"]($1)" "${@:2}"; then exit 1; fi; }
no_includes 'formats/' base
no_includes 'validate/' base formats
no_includes 'prep/' base formats validate train
no_includes 'train/|torch/|ATen/|c10/|cuda' base formats validate prep

matching '\.(h|cc|cu|proto)$' | xargs -r clang-format-22 --dry-run --Werror
matching '\.sh$|^dev$|^\.ci/run$' | xargs -r shellcheck
matching '\.py$' | xargs -r ruff check --quiet
matching '\.py$' | xargs -r ruff format --check --quiet
matching '\.py$' | { grep -v '^tests/' || true; } | xargs -r mypy --no-error-summary
mkdir -p build/lint
sed -E 's/-include [^ ]*cmake_pch\.hxx|-fpch-preprocess//g' build/compile_commands.json >build/lint/compile_commands.json
# Clang lacks GCC's omp.h and some of its warnings.
matching '\.cc$' | xargs -r -n 1 -P "${JOBS:-$(nproc)}" \
  clang-tidy-22 -p build/lint --quiet --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics \
  --extra-arg=-fno-openmp --extra-arg=--gcc-install-dir="$(dirname "$("${CXX:-c++}" -print-libgcc-file-name)")"
