# Shared by the set-up scripts; source it from bash.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${KRY_CACHE_DIR:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/kryloom}
libceed_version=0.12.0 # the source archive of 1.0.1 on PyPI is incomplete
libceed=$cache/libceed-$libceed_version/libceed
meson_requirement=meson==1.13.1
# packaging/environment.yml lists the equivalents from conda-forge.
build_packages=(build-essential pkg-config ninja-build python3 python3-venv patch libhwloc-dev libopenmpi-dev openmpi-bin
  zlib1g-dev libxxhash-dev libfast-float-dev libmetis-dev libsuitesparse-dev liblapacke-dev libcmocka-dev)

say() { echo "kryloom: $*" >&2; }
die() { say "$@"; exit 2; }

# is_version_at_least VERSION MINIMUM
is_version_at_least() { printf '%s\n' "$2" "$1" | sort -CV; }

# Prints those of the named Debian packages that are not installed; nothing on a system without dpkg.
list_missing_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

# Installs those of the named Debian packages that are missing. Fails without root privileges, or if apt-get does.
install_packages() {
  local missing as_root=(env DEBIAN_FRONTEND=noninteractive)
  mapfile -t missing < <(list_missing_packages "$@")
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || return 1
    as_root=(sudo -n "${as_root[@]}")
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get -qq update >&2 || say "some package lists could not be updated"
  "${as_root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

need_packages() {
  install_packages "$@" || die "packages are missing; as root, run: apt-get install" $(list_missing_packages "$@")
}

# install_python_packages PYTHON VENV REQUIREMENT...
# The virtual environment also sees the packages of the interpreter PYTHON.
install_python_packages() {
  local python=$1 venv=$2
  shift 2
  [[ $(cat "$venv/requirements" 2>/dev/null) != "$*" ]] || return 0
  say "installing $* into $venv"
  "$python" -m venv --clear --system-site-packages "$venv" >&2 &&
    "$venv/bin/python" -m pip install --quiet --ignore-installed "$@" >&2 &&
    echo "$*" >"$venv/requirements"
}
