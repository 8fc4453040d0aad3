#!/usr/bin/env bash
# stage.sh FOLDER PROGRAM...: a folder that runs those built programs wherever it is moved, with
# all the libraries that they need but glibc and PyTorch.
set -euo pipefail
stage=$1
shift
mkdir -p "$stage"/{bin,lib,libexec,licenses}

readonly SYSTEM='^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gomp)\.so.*)$'
readonly TORCH='^lib(torch.*|c10.*|cupti|cudart)\.so'

for program; do
  cp "build/bin/$program" "$stage/libexec/"
  target=$program
  while read -r name arrow path _; do
    [[ $arrow == '=>' && ! $name =~ $SYSTEM ]] || continue
    if [[ $name =~ $TORCH ]]; then
      target=with_torch
    elif [[ ! -e $stage/lib/$name ]]; then
      cp -L "$path" "$stage/lib/$name"
      case $name in
        libstdc++.* | libgcc_s.*) package=libstdc++6 ;; # The compiler's own may be from no package.
        *) package=$(dpkg-query -S "*/$(basename "$(realpath "$path")")" | head -n 1 | cut -d: -f1) ;;
      esac
      cp "/usr/share/doc/$package/copyright" "$stage/licenses/$package"
    fi
  done < <(ldd "build/bin/$program")
  ln -s "../libexec/$target" "$stage/bin/$program"
  cmake --install build --component "${program}_completions" --prefix "$stage" >/dev/null
done

# What dstrain loads from its own folder when it uses cards.
if [[ -e $stage/libexec/dstrain ]]; then find build/bin -name 'libdskit_*.so' -exec cp {} "$stage/libexec/" \;; fi

strip "$stage"/{libexec,lib}/*
patchelf --set-rpath "\$ORIGIN/../lib" "$stage"/libexec/*
patchelf --set-rpath "\$ORIGIN" "$stage"/lib/*
glibc=$(objdump -T "$stage"/{libexec,lib}/* | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)

torch=$(sed -n 's/^DSKIT_TORCH_VERSION:INTERNAL=//p' build/CMakeCache.txt)
sed "s/@TORCH_VERSION@/$torch/" tools/with_torch.sh >"$stage/libexec/with_torch"
chmod +x "$stage/libexec/with_torch"
cp -r LICENSE README.md docs examples "$stage/"
cat >"$stage/REQUIREMENTS" <<TEXT
Linux on $(uname -m), with glibc ${glibc#GLIBC_} or later.
dstrain also needs PyTorch $torch: pip install torch==$torch
TEXT
