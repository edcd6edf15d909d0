# shellcheck shell=bash
# Installing packages and building. Sourced from the repository's root.

# shellcheck disable=SC2034  # each script uses the lists that it needs
{
    build_packages=(gcc libc6-dev meson ninja-build pkg-config tzdata libcsv-dev libjansson-dev libmd-dev libpcre2-dev libpq-dev libsqlite3-dev
        libutf8proc-dev libxxhash-dev libyaml-dev libzstd-dev libcurl4-openssl-dev libpg-query-dev unixodbc-dev zlib1g-dev)
    test_packages=(libcmocka-dev jq sqlite3 zstd procps time libxml2-utils bsdutils postgresql pgbouncer mariadb-server
        odbc-postgresql libsqliteodbc odbc-mariadb strace curl openssl clang git man-db zsh fish)
    lint_packages=(clang-format clang-tidy shellcheck flake8 mypy git)
}

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 2
}

install_packages() {
    local missing=() package sudo=()
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian, so nothing is installed. You need the equivalents of: $*"
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing with apt: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "installing needs root or sudo"
        sudo=(sudo)
    fi
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# from_conda_forge PACKAGE[=VERSION] PROGRAM [PACKAGE...]: puts the program on the PATH. Fails if there is no micromamba to install it.
from_conda_forge() {
    local prefix=$PWD/.cache/${1%%=*}
    if [[ ! -x $prefix/bin/$2 ]]; then
        command -v micromamba >/dev/null || return 1
        say "Installing $1 from conda-forge into $prefix"
        micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$1" "${@:3}" >&2 || die "micromamba could not install $1"
    fi
    PATH=$PATH:$prefix/bin
}

# A build that is set up after this finds the library, and `meson install` installs it.
install_duckdb() {
    [[ -f .cache/duckdb/libduckdb.so ]] || packaging/lockstep-install-duckdb "$PWD/.cache/duckdb"
}

# build FOLDER [MESON OPTION...] [-- TARGET...]
build() {
    local folder=$1 log options=()
    shift
    while (($#)) && [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    say "Building $folder/lockstep"
    if [[ -f $folder/build.ninja ]]; then
        log=$(meson setup --reconfigure "$folder" "${options[@]}" 2>&1)
    else
        log=$(meson setup "$folder" "${options[@]}" 2>&1)
    fi || die "$log"
    log=$(ninja -C "$folder" "${@:2}" 2>&1) || die "$(grep -v '^\[' <<<"$log")"
}

# build_sanitized FOLDER SANITIZERS [MESON OPTION...]: a report needs only line tables, which build sooner.
build_sanitized() {
    build "$1" -Dwerror=true "-Db_sanitize=$2" -Doptimization=1 -Ddebug=false -Dc_args=-g1 "${@:3}"
}
