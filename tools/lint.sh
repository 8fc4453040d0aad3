#!/usr/bin/env bash
# Lints the given files, or all of them. `./dev lint` installs the linters and calls this.
set -euo pipefail

if (($#)); then
  files=$(printf '%s\n' "$@")
else
  files=$(git ls-files --cached --others --exclude-standard)
fi
matching() { grep -E "$1" <<<"$files" || true; }

matching '\.(h|cc|cu|proto)$' | xargs -r clang-format-19 --dry-run --Werror
matching '\.sh$|^dev$|^\.ci/run$' | xargs -r shellcheck
matching '\.py$' | xargs -r ruff check --quiet
matching '\.py$' | xargs -r ruff format --check --quiet
matching '\.py$' | { grep -v '^tests/' || true; } | xargs -r mypy --no-error-summary
# Clang blames us for a deprecated call within the std::stable_sort of libstdc++ 12.
matching '\.cc$' | xargs -r -n 1 -P "${JOBS:-$(nproc)}" \
  clang-tidy-19 -p build --quiet --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics \
  --extra-arg=-Wno-deprecated-declarations
