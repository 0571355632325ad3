#!/bin/sh
# usage: demo-team.sh lead person|nobody
#
# A scripted team for demo.sh. The lead makes the tmux calls that Claude Code makes, and each
# teammate looks at this checkout. With nobody watching, nothing pauses.
set -eu
role=$1 audience=$2

pause() { [ "$audience" = nobody ] || sleep "$1"; }
say() { printf '\n\033[1m%s\033[0m\n' "$1" && pause 0.8; }
note() { printf '  %s\n' "$1"; }

# state STATE [MESSAGE] reports as Claude Code does.
state() { printf '\033]7501;state=%s:kind=permission:msg=%s\a' "$1" "$(printf %s "${2:-}" | base64)"; }

slowly() {
	while IFS= read -r line; do
		printf '  %s\n' "$line"
		pause 0.35
	done
}

# Each job prints its findings, and leaves one line for the lead in $report.
sizer() {
	for dir in relay authz planner shim internal/far internal/near internal/shared; do
		printf '%-16s %5d lines\n' $dir "$(find $dir -name '*.go' ! -name '*_test.go' -exec cat {} + | wc -l)"
	done | slowly
	report="$(($(find . -name '*.go' ! -path './.*' | wc -l))) Go files"
}

tester() {
	grep -rh '^func Test' relay authz planner | sed 's/^func //; s/(.*//' | head -n 5 | cut -c 1-36 | slowly
	pause 1
	report='no count, as you wish'
	if sh "$(dirname "$0")/demo-dialog.sh" "grep -r '^func Test' . | wc -l"; then
		report="$(($(grep -rh --include='*_test.go' '^func Test' ./*/ | wc -l))) tests"
	fi
}

reader() {
	for page in docs/*.md; do grep -m 1 '^# ' "$page"; done | sed 's/^# //' | head -n 8 | cut -c 1-36 | slowly
	report="$(($(cat docs/*.md | wc -w))) words of docs"
}

teammate() {
	printf '\033[1m%s\033[0m: pane %s, pid %s\n' "$role" "$TMUX_PANE" $$
	state working
	"$role"
	state done "$report"
	printf '\033[32mdone:\033[0m %s\n' "$report"
	exec cat
}

# spawn NAME COLOUR SPLIT-FLAGS... leaves the new pane's id in $pane.
spawn() {
	name=$1 colour=$2
	shift 2
	pane=$(tmux split-window -d "$@" -P -F '#{pane_id}' -- cat)
	tmux set-option -p -t "$pane" pane-border-style "fg=$colour"
	tmux set-option -p -t "$pane" pane-active-border-style "fg=$colour"
	tmux select-pane -t "$pane" -T "$name"
	tmux set-option -p -t "$pane" pane-border-format "#[fg=$colour,bold] #{pane_title} #[default]"
	tmux set-option -p -t "$pane" remain-on-exit failed
	tmux respawn-pane -k -t "$pane" -- "env API_TOKEN=kept-out-of-the-log sh scripts/demo-team.sh $name $audience"
	team="$team $pane"
	[ "$name" != tester ] || asking=$pane
	note "$name is in pane $pane"
	pause 0.8
}

await_report() {
	tries=0
	until found=$(tmux capture-pane -p -J -t "$1" | grep '^done: '); do
		tries=$((tries + 1))
		if [ $tries -gt 300 ]; then
			echo "no report from pane $1" >&2
			return 1
		fi
		sleep 0.1
	done
	note "$(tmux display-message -p -t "$1" '#{pane_title}'): ${found#done: }"
}

# refused WHAT METHOD PARAMS sends the gate a request that it must not allow.
refused() {
	if reply=$(printf '{"id":"demo","method":"%s","params":{%s}}\n' "$2" "$3" | tethermux-host call); then
		echo "the gate allowed $1: $reply" >&2
		return 1
	fi
	note "$1:"
	printf '    \033[31m%s\033[0m\n' "$(printf '%s' "$reply" | sed 's/.*"code":"\([^"]*\)".*/\1/')"
	pause 0.8
}

lead() {
	state working
	say 'This pane is the team lead.'
	note "Its tmux is tethermux's shim."
	note 'Over SSH, all of these panes'
	note 'would be running on the host.'
	pause 1.5

	say '1. Start three teammates'
	team=
	tmux set-option -w pane-border-status top
	tmux select-pane -t "$TMUX_PANE" -T lead
	spawn sizer blue -h -l 55% -t "$TMUX_PANE"
	spawn tester green -v -t "$pane"
	spawn reader yellow -v -t "$pane"
	tmux select-layout main-vertical
	tmux resize-pane -t "$TMUX_PANE" -x 45%

	say '2. One of them needs you'
	note 'Ctrl-] w goes there, and 1 is a yes.'
	note 'Or wait 15 s, and a script outside'
	note 'will use `tethermux answer`.'
	until tmux capture-pane -p -t "$asking" | grep -q '^done: '; do sleep 0.2; done
	tmux select-pane -t "$TMUX_PANE"

	say '3. Read their screens'
	for pane in $team; do await_report "$pane"; done

	say '4. Ask for too much'
	refused 'a command on your desk' local.exec "\"workspace_id\":\"$TETHERMUX_WORKSPACE_ID\""
	refused 'a pane that is not ours' surface.close "\"workspace_id\":\"$TETHERMUX_WORKSPACE_ID\",\"surface_id\":\"%99\""

	if [ "$audience" = person ]; then
		printf '\nPress Enter to end the team. '
		read -r _ || true
	fi
	say '5. Close their panes'
	for pane in $team; do tmux kill-pane -t "$pane"; done
}

case $role in
lead) lead ;;
sizer | tester | reader) teammate ;;
*) echo "demo-team.sh: no such role: $role" >&2 && exit 2 ;;
esac
