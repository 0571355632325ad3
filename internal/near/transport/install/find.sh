# The first thing that the far sh reads. It starts the host binary if that is in place, and
# otherwise asks for it. Each top-level group is parsed whole before any of it runs, and nothing
# more is sent until it has answered, so sh never reads ahead into bytes that are not its own.
#
# Set before this: tm_mark, which tells our lines from a profile's; tm_trust; the function tm_choose,
# which sets tm_id from tm_os; tm_unread, the length of this script if it runs from the command
# line and is still to come on the input; and tm_ahead, which may then hold the sealed first frames.
# The names avoid the user's exported variables.

tm_say() { printf '\n%s %s\n' "$tm_mark" "$*"; }

# Runs its argument with tm_root set to each place for binaries, in order. A cache is only a
# fallback, since people empty it under a running team. Shared folders come last, so that the
# usual case starts no `id`.
tm_roots() {
	tm_shared=
	for tm_root in "${HOME:+$HOME/.local/share}" "$XDG_DATA_HOME" "${HOME:+$HOME/.cache}" "$XDG_CACHE_HOME"; do
		case $tm_root in *:*) ;; /*) tm_root=$tm_root/tethermux && "$1" ;; esac
	done
	tm_shared=tethermux-bin-$(id -u)
	if [ -n "$TETHERMUX_TMPDIR" ]; then
		set -- "$1" "$TETHERMUX_TMPDIR"
	else
		set -- "$1" /var/tmp "$TMPDIR" /tmp "$XDG_RUNTIME_DIR" /dev/shm
	fi
	for tm_root; do
		case $tm_root in *:*) ;; /*) tm_root=${tm_root%/}/$tm_shared && "$1" ;; esac
	done
}

# In a shared folder, another user could have made our name first.
tm_ours() { [ -z "$tm_shared" ] || { [ ! -L "$tm_root" ] && [ -O "$tm_root" ]; }; }

tm_start() {
	tm_say start "$tm_os" "$tm_dir"
	exec "$tm_dir/tethermux-host" link $tm_unread $tm_ahead
}

# .verified is written once the hash has been checked, so a newer binary has been written to since.
tm_find() {
	tm_dir=$tm_root/$tm_id
	tm_bin=$tm_dir/tethermux-host
	tm_ours && [ -x "$tm_bin" ] && [ -s "$tm_bin" ] && [ -L "$tm_dir/tmux" ] &&
		[ -f "$tm_dir/.verified" ] && [ ! "$tm_bin" -nt "$tm_dir/.verified" ] && tm_start
}

# A .bashrc that execs zsh leaves this script to zsh.
[ -z "${ZSH_VERSION-}" ] || emulate -R sh
set +eu
# Output may be a terminal, as under `srun --unbuffered`; the near side sees if it alters newlines.
if [ -t 0 ]; then
	tm_say tty
	exit 1
fi
# A pipe such as srun passes on the near environment, and these would break ssh in every pane.
case $SSH_ASKPASS in */tethermux-askpass) unset SSH_ASKPASS SSH_ASKPASS_REQUIRE ;; esac
tm_os=$(uname -sm)
tm_id=
tm_choose
[ -n "$tm_id" ] && $tm_trust && tm_roots tm_find
if [ -z "$tm_unread" ]; then
	command -v gzip >/dev/null 2>&1 && tm_say need gzip "$tm_os" || tm_say need plain "$tm_os"
fi
