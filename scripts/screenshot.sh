#!/bin/sh
# usage: screenshot.sh team|status [TETHERMUX]
#
# Photographs the demo's team, or the status board, in a real terminal on a virtual display. On
# Debian it needs: tmux kitty xvfb libgl1-mesa-dri fonts-dejavu-core x11-apps netpbm.
set -eu
cd "$(dirname "$0")/.."
tethermux=${2:-bin/tethermux} picture=docs/$1.png
case $1 in
team) size=1280x790 script=scripts/demo.sh ready='to proceed' ;;
status) size=900x500 script=scripts/demo-board.sh ready='2 blocked' ;;
*) echo 'usage: screenshot.sh team|status [TETHERMUX]' >&2 && exit 2 ;;
esac

for program in "$tethermux" tmux kitty Xvfb xwd xwdtopnm pnmtopng; do
	command -v "$program" >/dev/null || { echo "screenshot.sh: cannot find $program" >&2 && exit 1; }
done

dir=$(mktemp -d /tmp/tm-shot.XXXXXX)
started=
cleanup() {
	for pid in $started; do kill "$pid" 2>/dev/null || true; done
	wait
	rm -rf "$dir"
}
trap cleanup EXIT
trap 'exit 130' INT TERM HUP

await() {
	tries=0
	until "$@" >/dev/null 2>&1; do
		tries=$((tries + 1))
		if [ $tries -gt 240 ]; then
			echo "screenshot.sh: gave up on: $*" >&2
			cat "$dir/log" >&2
			exit 1
		fi
		sleep 0.25
	done
}
remote() { kitty @ --to "unix:$dir/kitty" "$@"; }
shows() { remote get-text | grep -q "$1"; }

Xvfb -displayfd 3 -nolisten tcp -screen 0 ${size}x24 -nocursor 3>"$dir/display" 2>"$dir/log" &
started=$!
await test -s "$dir/display"
DISPLAY=:$(cat "$dir/display")
export DISPLAY LIBGL_ALWAYS_SOFTWARE=1 LANG=C.UTF-8

# With no sign of a multiplexer the demo gets the private tmux, which shows titles and colours.
kitty --config NONE --listen-on "unix:$dir/kitty" -o allow_remote_control=socket-only \
	-o remember_window_size=no -o initial_window_width=${size%x*} -o initial_window_height=${size#*x} \
	-o 'font_family=DejaVu Sans Mono' -o font_size=13 -o window_padding_width=6 -o cursor_blink_interval=0 \
	-o background=#1b1d23 -o color4=#61afef -o color1=#ef6b73 \
	env -u KITTY_WINDOW_ID -u TMUX -u ZELLIJ -u HERDR_PANE_ID TERM=xterm-256color \
	sh -c '"$0" "$1"; touch "$2"' "$script" "$tethermux" "$dir/ended" 2>>"$dir/log" &
started="$! $started"
await shows "$ready"
# kitty draws a moment after it has the text.
sleep 3
xwd -root -silent | xwdtopnm -quiet | pnmtopng -compression 9 >"$dir/picture"
mv "$dir/picture" "$picture"

if [ "$1" = team ]; then
	remote send-text '\x1dw'
	sleep 1
	remote send-text 1
	await shows 'Press Enter'
	remote send-text '\r'
else
	remote send-text q
fi
# An idle kitty can miss the end of its program, so its own exit is not waited for.
await test -e "$dir/ended"
echo "$picture"
