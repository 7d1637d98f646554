#!/bin/sh
# Checks deploy/ with the programs that read its files, and with no container engine or cluster. It fetches those
# programs into the user's cache folder, which takes micromamba and, for promtool, apt-get. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/.."
tools="${XDG_CACHE_HOME:-$HOME/.cache}/toolyard/deploy-tools"

need() {
  command -v "$1" >/dev/null && return
  echo "The checks of deploy/ need $1 on PATH, to fetch $2." >&2
  exit 1
}

if [ ! -x "$tools/bin/tini" ]; then
  need micromamba "docker-compose, kubectl, Node 24 and tini"
  micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
    docker-compose kubernetes-client nodejs=24 tini
fi

# conda-forge's prometheus comes without promtool.
if [ ! -x "$tools/bin/promtool" ] && ! command -v promtool >/dev/null; then
  need apt-get promtool
  (
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p lists/partial
    apt() { apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" "$@"; }
    # One broken source fails the update although the others were read, so only the download decides.
    apt update || true
    # Newer releases have it in a package of its own.
    apt download promtool 2>/dev/null || apt download prometheus
    dpkg -x ./*.deb .
    mv usr/bin/promtool "$tools/bin/"
  )
fi

DEPLOY_TOOLS="$tools/bin" exec npx vitest run --mode deploy "$@"
