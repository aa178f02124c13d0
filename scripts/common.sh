# shellcheck shell=bash
# What the project's scripts share: installing missing packages, and building. All that it prints goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# An option for clang and its tools: glibc defines CMPLX only for GCC.
# shellcheck disable=SC2034
define_cmplx='-DCMPLX(re,im)=__builtin_complex((double)(re),(double)(im))'

# install_packages LEVEL
# Installs what the lists in scripts/packages/ name and the machine lacks. Level `run` takes the lists that building
# needs, `test` also test-*.txt, and `ci` also ci-*.txt.
install_packages() {
  local list lists=() missing sudo=()
  for list in "$root"/scripts/packages/*.txt; do
    case "$1 ${list##*/}" in
      "run test-"* | "run ci-"* | "test ci-"*) ;;
      *) lists+=("$list") ;;
    esac
  done
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: install the equivalents of the packages in scripts/packages/ yourself." >&2
    return
  fi
  mapfile -t missing < <(comm -23 <(grep -hv -e '^#' -e '^$' "${lists[@]}" | sort -u) <(installed_packages))
  ((${#missing[@]})) || return 0

  echo "Installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2 </dev/null
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

installed_packages() {
  dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u
}

# configure FOLDER [CMAKE OPTIONS]
configure() {
  local folder=$1
  shift
  if (($#)) || [[ ! -f $folder/build.ninja ]]; then
    echo "Configuring $folder" >&2
    cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING "$@" >&2
  fi
}

# build FOLDER [TARGETS]
# Shows the first build's progress on a terminal, and otherwise only what goes wrong.
build() {
  local folder=$1
  shift
  if [[ -t 2 && ! -x $folder/samsara ]]; then
    ninja -C "$folder" "$@" >&2
  else
    ninja -C "$folder" --quiet "$@" | sed '/^ninja: no work to do/d' >&2
  fi
}
