#!/bin/sh
# Installs what the viewers' conformance test needs: kitty, a virtual display and Zellij. Prints a
# folder to put on PATH, and nothing else on standard output. The newest tmux that conda-forge has
# goes in its subfolder newest.
set -eu
cd "$(dirname "$0")/.."
zellij_version=0.43.1
tools=$PWD/.tools/viewers
mkdir -p "$tools"

has() { command -v "$1" >/dev/null 2>&1; }

# In CI a missing program fails its test; elsewhere the test is skipped.
without() {
	echo "$1" >&2
	[ -z "${CI:-}" ] || exit 1
}

# need.sh takes a name that is no program for a package, so libraries can be listed too.
if ! has kitty || ! has Xvfb; then
	if has apt-get; then
		scripts/need.sh kitty xvfb libgl1 libegl1 libgl1-mesa-dri fonts-dejavu-core >&2 || without 'kitty will not be tested.'
	else
		without 'kitty will not be tested: install kitty, Xvfb and Mesa.'
	fi
fi

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if ! has zellij && [ ! -x "$tools/zellij" ]; then
	if [ -n "$conda" ] && "$conda" create -qy -p "$tools/env" --override-channels -c conda-forge zellij=$zellij_version >&2; then
		# Only this program: the environment's others must not hide the system's.
		ln -sf env/bin/zellij "$tools/zellij"
	else
		without 'Zellij will not be tested: install zellij, or micromamba to have it fetched from conda-forge.'
	fi
fi

if [ ! -x "$tools/newest/tmux" ]; then
	if [ -n "$conda" ] && "$conda" create -qy -p "$tools/tmux-env" --override-channels -c conda-forge tmux >&2; then
		mkdir -p "$tools/newest"
		ln -sf ../tmux-env/bin/tmux "$tools/newest/tmux"
	else
		without 'Only the installed tmux will be tested: install micromamba to have the newest fetched from conda-forge.'
	fi
fi

echo "$tools"
