#!/bin/sh
# usage: demo.sh TETHERMUX
#
# Runs demo-team.sh in a workspace on this machine, then prints what the gate recorded.
set -eu
tethermux=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scripts=$(cd "$(dirname "$0")" && pwd)

# A home of its own keeps the demo out of your profile, settings and workspaces.
HOME=$(mktemp -d /tmp/tm-demo.XXXXXX)
export HOME SHELL=/bin/sh TETHERMUX_TMPDIR="$HOME"
unset XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME
cleanup() {
	"$tethermux" kill demo >/dev/null 2>&1 || true
	rm -rf "$HOME"
}
trap cleanup EXIT
trap 'exit 130' INT TERM HUP

if [ -t 0 ] && [ -t 1 ]; then viewer=auto audience=person; else viewer=none audience=nobody; fi
# A script answers the teammate that asks, unless a person is quicker.
answer() {
	tries=0
	until "$tethermux" wait demo tester --until blocked --timeout 30s >/dev/null 2>&1; do
		tries=$((tries + 1))
		[ $tries -lt 300 ] || return 1
		sleep 0.1
	done
	if [ $audience = person ] && "$tethermux" wait demo tester --until working,done --timeout 15s >/dev/null 2>&1; then
		return
	fi
	asked=$("$tethermux" answer demo </dev/null)
	id=$(printf '%s\n' "$asked" | sed -n '1s/^prompt //p')
	printf '\n$ tethermux status\n%s\n\n$ tethermux answer demo\n%s\n\n$ tethermux answer demo %s yes\n' "$("$tethermux" status)" "$asked" "$id"
	"$tethermux" answer demo "$id" yes
}
{ answer || [ $audience = person ] || "$tethermux" kill demo; } >"$HOME/answered" 2>&1 &

status=0
"$tethermux" local --name demo --viewer $viewer -C "$scripts/.." -- sh "$scripts/demo-team.sh" lead $audience || status=$?
wait
cat "$HOME/answered"
if [ $status != 0 ]; then
	echo "demo: the team ended with status $status" >&2
	exit $status
fi

printf '\nEvery tmux call that changed something is on record.\n\n$ tethermux audit demo\n'
"$tethermux" audit demo
printf '\n$ tethermux audit demo --verify\n'
"$tethermux" audit demo --verify
cat <<'END'

Next, with a host that you can ssh to:

    make install PREFIX=~/.local
    tethermux doctor HOST
    tethermux claude HOST -C src/app
END
