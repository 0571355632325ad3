#!/bin/sh
# usage: demo-board.sh TETHERMUX
#
# Shows `tethermux status --watch` over three scripted workspaces on this machine.
set -eu
tethermux=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
dialog=$(cd "$(dirname "$0")" && pwd)/demo-dialog.sh
HOME=$(mktemp -d /tmp/tm-demo.XXXXXX)
export HOME SHELL=/bin/sh TETHERMUX_TMPDIR="$HOME"
unset XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME
cleanup() {
	for name in devbox-api devbox-web gpu-train; do "$tethermux" kill $name >/dev/null 2>&1 || true; done
	rm -rf "$HOME"
}
trap cleanup EXIT

# agent WORKSPACE NAME STATE [MESSAGE] starts a pane that reports once.
agent() {
	report=$(printf '\033]7501;state=%s:kind=permission:msg=%s\a' "$3" "$(printf %s "${4:-}" | base64 | tr -d '\n')")
	if [ "$2" = lead ]; then
		mkdir "$HOME/${1#*-}"
		"$tethermux" local --name "$1" -C "$HOME/${1#*-}" --detach -- sh -c 'printf %s "$0"; exec cat' "$report" 2>/dev/null
	else
		"$tethermux" tmux "$1" -- new-window sh -c 'printf %s "$0"; exec cat' "$report" \; select-pane -T "$2"
	fi
	sleep 1
}

agent gpu-train lead 'done'
agent devbox-api lead working
agent devbox-api reviewer idle
"$tethermux" tmux devbox-api -- new-window sh -c 'sh "$0" "$1"; exec cat' "$dialog" 'psql shop -f migrate_0042.sql' \; select-pane -T migrator
agent devbox-api tester working 'Running the integration tests'
agent devbox-web lead blocked 'answer: Which router? (keep · replace)'
agent devbox-web styles error 'API error: overloaded'
"$tethermux" status --watch
