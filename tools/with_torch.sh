#!/bin/sh
# In a package, this stands in for each program that needs LibTorch: it finds the installed PyTorch
# and starts the program of its own name from libexec/.
built_for=@TORCH_VERSION@
name=$(basename "$0")
programs=$(dirname "$(readlink -f "$0")")

version_of() { sed -n 's/^ *"\([0-9][0-9.]*\)"$/\1/p' "$1/include/torch/headeronly/version.h" 2>/dev/null; }
installed() {
  python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' 2>/dev/null
}

# LibTorch's ABI changes with each release, so no other will do.
for root in "${TORCH_ROOT:-$(installed)}" \
  "${XDG_CACHE_HOME:-$HOME/.cache}/dskit/torch-$built_for"/lib/python3*/site-packages/torch; do
  if [ "$(version_of "$root")" = "$built_for" ]; then
    LD_LIBRARY_PATH=$root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$programs/$name" "$@"
  fi
done
echo "$name: needs PyTorch $built_for, and found no such release. Install it with:" >&2
echo "  pip install torch==$built_for" >&2
exit 2
