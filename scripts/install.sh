#!/bin/sh
# usage: install.sh TETHERMUX PREFIX
#        install.sh --remove PREFIX
set -eu
program=$1 prefix=$2
# make passes on the ~ of PREFIX=~/.local where the shell has not expanded it.
case $prefix in \~ | \~/*) prefix=$HOME${prefix#\~} ;; esac

# each ACTION calls ACTION PATH MODE COMMAND... for every file; COMMAND prints its content.
each() {
	$1 "$prefix/bin/tethermux" 755 cat "$program"
	$1 "$prefix/share/bash-completion/completions/tethermux" 644 "$program" completion bash
	$1 "$prefix/share/zsh/site-functions/_tethermux" 644 "$program" completion zsh
	$1 "$prefix/share/fish/vendor_completions.d/tethermux.fish" 644 "$program" completion fish
	$1 "$prefix/share/man/man1/tethermux.1" 644 "$program" man
}

# The rename leaves a running copy undisturbed.
put() {
	path=$1 mode=$2
	shift 2
	if ! { mkdir -p "${path%/*}" && "$@" >"$path.new" && chmod "$mode" "$path.new" && mv -f "$path.new" "$path"; }; then
		rm -f "$path.new"
		echo "cannot install $path" >&2
		echo 'hint: choose a folder that you can write, as in `make install PREFIX=~/.local`' >&2
		exit 1
	fi
	echo "installed $path"
}

remove() { [ ! -e "$1" ] || { rm "$1" && echo "removed $1"; }; }

# git runs the program under this name for a tethermux:: URL.
helper=$prefix/bin/git-remote-tethermux

umask 022
if [ "$program" = --remove ]; then
	[ ! -L "$helper" ] || { rm "$helper" && echo "removed $helper"; }
	each remove
else
	each put
	ln -sf tethermux "$helper"
	echo "installed $helper"
	case :$PATH: in
	*:"$prefix/bin":*) ;;
	*) echo "$prefix/bin is not on your PATH" ;;
	esac
fi
