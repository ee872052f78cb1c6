# shellcheck shell=bash
# Shared by the scripts, which it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# install PACKAGE...: Debian's names. Elsewhere it can only say what is needed.
install() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# install_for_build [PACKAGE...]: those, and all that the build needs.
# shellcheck disable=SC2120
install_for_build() {
    install g++ make cmake mpich libmpich-dev libfabric-dev libfmt-dev libcli11-dev \
        nlohmann-json3-dev libhwloc-dev libdw-dev "$@"
}

# install_from_conda FOLDER PACKAGE...: for what Debian 12 does not have.
install_from_conda() {
    [[ -d $1/conda-meta ]] && return
    command -v micromamba >/dev/null || die "install micromamba, which fetches: ${*:2}"
    micromamba create --yes --prefix "$PWD/$1" --channel conda-forge "${@:2}" >/dev/null
}

# build TARGET...
build() {
    cmake -S . -B build --log-level=WARNING
    cmake --build build --parallel "$(nproc)" --target "$@"
}

# run_tests CTEST_ARGUMENT...
run_tests() {
    ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
}

# The launcher of the MPICH that the build found. Plain `mpiexec` may be another MPI's.
launcher() {
    sed -n 's/^MPICH_MPIEXEC:[A-Z]*=//p' build/CMakeCache.txt
}

# median NUMBER...
median() { printf '%s\n' "$@" | sort -g | sed -n "$(($# / 2 + 1))p"; }
