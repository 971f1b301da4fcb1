# shellcheck shell=sh
# Sourced by tests/run, for the servers and libraries that Debian does not have.

CONDA=$PWD/build/conda

# `need_conda NAME PACKAGE=VERSION` installs that in $CONDA/NAME, unless it is there.
need_conda() {
    [ ! -e "$CONDA/$1/.installed" ] || return 0
    if ! command -v micromamba >/dev/null 2>&1; then
        {
            echo "$1 comes from conda-forge, which takes micromamba. Put that on PATH, and run"
            echo "this again: https://mamba.readthedocs.io/en/latest/installation/"
        } >&2
        return 1
    fi
    echo "Installing $2 in $CONDA/$1" >&2
    micromamba create -q -y -p "$CONDA/$1" --override-channels -c conda-forge "$2" >&2
    touch "$CONDA/$1/.installed"
}

# Makes a server such as valkey-9 the redis-server on PATH. Its own bin/ stays off PATH, since that
# would also replace openssl.
use_server() {
    need_conda "$1" "${1%%-*}-server=${1#*-}"
    mkdir -p "$CONDA/$1/path"
    for program in server cli; do
        ln -sf "../bin/${1%%-*}-$program" "$CONDA/$1/path/redis-$program"
    done
    PATH=$CONDA/$1/path:$PATH
}
