#!/usr/bin/env bash
# Gets mcproof for the action: from a release's package (`package`), or from the action's own source (`build`).
# `key` names that build for the cache.
set -euo pipefail
root=$RUNNER_TEMP/mcproof

refuse() {
  echo "::error title=mcproof::$1"
  exit 2
}

# Copies one file of a release, which is at a URL or in a folder.
fetch() {
  if [[ $release = *://* ]]; then
    curl --fail --silent --location --retry 2 --output "$root/$1" --url "$release/$1"
  else
    cp -- "$release/$1" "$root/$1"
  fi
}

# This runner, as the names of the npm packages have it.
platform() {
  local system libc=''
  case $RUNNER_OS in
  macOS) system=darwin ;;
  Windows) system=win32 ;;
  *) system=linux ;;
  esac
  if compgen -G '/lib/ld-musl-*' >/dev/null; then libc=-musl; fi
  echo "$system-$(tr '[:upper:]' '[:lower:]' <<<"$RUNNER_ARCH")$libc"
}

install_package() {
  local line checksum name
  release=${MCPROOF_PACKAGES:-$GITHUB_SERVER_URL/$MCPROOF_REPOSITORY/releases/download/$MCPROOF_REF}
  mkdir -p "$root/bin"

  if ! fetch SHA256SUMS || ! line=$(grep -m 1 "  mcproof-$(platform)-[0-9][0-9A-Za-z.+-]*\.tgz$" "$root/SHA256SUMS"); then
    [ -z "$MCPROOF_PACKAGES" ] || refuse "The input packages has no SHA256SUMS that names a package for $(platform)."
    echo "No release of this version has a package for $(platform), so mcproof is built."
    return
  fi

  name=${line##* }
  fetch "$name" || refuse "The package $name could not be fetched."
  checksum=$(openssl dgst -sha256 -r <"$root/$name")
  [ "${checksum%% *}" = "${line%% *}" ] || refuse "The package $name does not have the checksum that is listed for it."

  (cd "$root/bin" && tar -x -z --strip-components 1 -f "../$name")
  echo "installed=true" >>"$GITHUB_OUTPUT"
}

name_build() {
  local source image
  source=$(find Cargo.toml Cargo.lock harness model reports scenarios -type f | LC_ALL=C sort |
    git hash-object --stdin-paths)
  # A program needs a C library as new as the one that it was built with. A container has its own.
  image="${ImageOS-} $(cat /etc/os-release 2>/dev/null || true)"
  echo "key=$(git hash-object --stdin <<<"$image $source")" >>"$GITHUB_OUTPUT"
}

# In the action's folder, the toolchain that the user's project pins does not apply.
case $1 in
package) install_package ;;
key) cd "$GITHUB_ACTION_PATH" && name_build ;;
build) cd "$GITHUB_ACTION_PATH" && cargo install --locked --path harness --root "$root" ;;
esac
