# shellcheck shell=bash
# What scripts/demo, scripts/test, scripts/lint and bench/run share. Source it from the checkout's
# top directory.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The newest installed server that the extension supports, or else the distribution's own.
postgres_major() {
  local major
  major=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | cut -d/ -f5 | sort -n | tail -n 1) || true
  if ((${major:-0} < 15)); then
    as_root apt-get update -qq >&2
    major=$(LC_ALL=C apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-//p')
  fi
  echo "$major"
}

# install_packages TASK...: installs what scripts/packages.txt lists and the machine lacks, and
# chooses a PostgreSQL unless PG_CONFIG names one. It upgrades and removes nothing on its list.
install_packages() {
  local major='' task package missing=()
  # shellcheck disable=SC2086 # CXX may have several words, such as "ccache g++".
  scripts/check-compiler ${CXX:-g++}
  if [[ -z ${PG_CONFIG:-} ]]; then
    major=$(postgres_major)
    export PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
  fi
  for task in "$@"; do
    while read -r package; do
      [[ $package != *MAJOR* || -n $major ]] || continue
      package=${package/MAJOR/$major}
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
        missing+=("$package")
    done < <(sed -n "s/^$task //p" scripts/packages.txt | xargs -n 1)
  done
  # The flat hash maps came with Boost 1.81, which Debian 12 has under a name of its own.
  if [[ ! -e /usr/include/boost/unordered/unordered_flat_map.hpp ]]; then
    if grep -q bookworm /etc/os-release; then
      missing+=(libboost1.81-dev)
    else
      missing+=(libboost-dev)
    fi
  fi
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l \
    apt-get install -qq --no-install-recommends --no-remove "${missing[@]}" >&2
}

# start_cluster [NAME=VALUE ...]: builds the extension, starts a cluster in the new directory $scratch,
# and points the PG variables at it. Both are gone when the script ends.
# shellcheck disable=SC2120 # The settings are optional.
start_cluster() {
  local variables
  # Not under TMPDIR: the server's account must reach the directory, and its socket needs a short path.
  scratch=$(mktemp -d /tmp/ree.XXXXXX)
  trap 'scripts/cluster stop "$scratch"; rm -rf "$scratch"' EXIT
  echo "Building the extension. The first time, this takes a few minutes." >&2
  variables=$(scripts/cluster start "$scratch" "$@")
  eval "$variables"
}

# use_venv NAME REQUIREMENTS: puts build/venv-NAME, with those packages, first on the PATH.
use_venv() {
  local venv=$PWD/build/venv-$1
  if ! cmp -s "$2" "$venv/requirements.txt"; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$2" >&2
    cp "$2" "$venv/requirements.txt"
  fi
  export PATH=$venv/bin:$PATH
}

# Builds the client alone, and puts it first on the PATH.
use_client() {
  cmake -S src/cli -B build/client -G Ninja --log-level=WARNING >&2
  cmake --build build/client >&2
  export PATH=$PWD/build/client:$PATH
}

# client_tests NAME: runs test/client/test_NAME.py.
client_tests() { python3 -m unittest discover --verbose -s test/client -p "test_$1.py"; }

# enter_copy NAME: brings the copy of the checkout in build/NAME up to date, and goes there.
enter_copy() {
  mkdir -p "build/$1"
  rsync -a --delete --exclude=/.git --filter=':- .gitignore' ./ "build/$1"
  cd "build/$1" || return
  export CCACHE_BASEDIR=$PWD
}
