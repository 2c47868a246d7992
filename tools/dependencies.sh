# shellcheck shell=bash
# The Debian and Ubuntu packages that hst builds with. tools/quickstart and tools/check source this file.

build_packages=(
  g++ cmake ninja-build pkg-config
  libhdf5-dev libeigen3-dev libpng-dev libtiff-dev libdeflate-dev liblz4-dev libzstd-dev libblosc-dev
  libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libcpp-httplib-dev
)

# Installs those of the build's packages and of its arguments that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install what matches these yourself: ${build_packages[*]} $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "${build_packages[@]}" "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}
