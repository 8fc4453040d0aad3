#!/usr/bin/env bash
# check_bare.sh [VERB...]: runs ./dev's verbs, by default the README's `demo` and `test`, on the last
# commit in a Debian 12 that has only what debootstrap's smallest variant installs, and this machine's
# micromamba. Needs root, and 12 GB. DEBIAN_MIRROR names another mirror.
set -euo pipefail
(($#)) || set -- demo test
micromamba=$(command -v micromamba) || { echo "This needs micromamba on the PATH." >&2 && exit 2; }
root=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"

debootstrap --variant=minbase bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
git archive --prefix=dskit/ HEAD | tar -x -C "$root"
cp "$micromamba" "$root/usr/bin/"
# What a machine behind a company's proxy has been given.
cp --parents -r /etc/hosts /usr/local/share/ca-certificates "$root"

# The mounts are this process's own, and go with it.
# shellcheck disable=SC2016 # The inner shells expand these.
unshare --mount bash -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; exec chroot "$0" "$@"' "$root" \
  env -i HOME=/tmp PATH=/usr/sbin:/usr/bin {PIP_CERT,CURL_CA_BUNDLE}=/etc/ssl/certs/ca-certificates.crt \
  bash -ec 'for verb; do dskit/dev "$verb"; done' - "$@"
echo "In a bare Debian 12, these passed: $*."
