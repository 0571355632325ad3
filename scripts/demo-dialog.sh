#!/bin/sh
# usage: demo-dialog.sh COMMAND
#
# Asks for permission to run COMMAND with a dialog like Claude Code's, so that the demos and the
# benchmark need no real agent. The status is 0 for a yes. It runs nothing.
set -eu
modes=$(stty -g)
trap 'stty "$modes"; printf "\033[?1049l\033]7501;state=working\a"' EXIT
stty -icanon -echo min 0 time 1
printf '\033[?1049h'

rule() { printf "%$2s" '' | sed "s/ /$1/g"; }

drawn=
while :; do
	size=$(stty size)
	if [ "$size" != "$drawn" ]; then
		drawn=$size
		dashes=$(rule ╌ "${size#* }")
		printf '\033[H\033[2J\033[33m%s\033[m\n \033[1mBash command\033[m\n' "$(rule ─ "${size#* }")"
		printf '%s\n %s\n%s\n' "$dashes" "$1" "$dashes"
		printf ' Do you want to proceed?\n ❯ 1. Yes\n   2. No\n\n esc to cancel'
		printf '\033]7501;state=blocked:app=claude-code:kind=permission:msg=%s\a' "$(printf 'approve Bash: %s' "$1" | base64 | tr -d '\n')"
	fi
	case $(dd bs=1 count=1 2>/dev/null) in
	1) exit 0 ;;
	2 | "$(printf '\033')") exit 1 ;;
	esac
done
