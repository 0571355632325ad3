# The second thing that the far sh reads, if find.sh asked for the binary. It never returns: after
# a failed upload, sh would take the rest of the binary for commands.
#
# Set before this: tm_bytes, to be read tm_step at a time; tm_unpack, their filter;
# tm_size and tm_hash, of the result.

tm_fail() {
	tm_say "$@"
	exit 1
}

# Makes tm_work, and proves that programs can be written, linked and run there, and that ours fits:
# once the upload has begun, no other folder can be tried.
tm_prepare() {
	LC_ALL=C
	export LC_ALL
	umask 077
	mkdir -p "$tm_root" || return
	tm_ours || { echo "it belongs to another user" && return 1; }
	# A first try that was killed outright had no chance to clean up.
	set +f
	find "$tm_root"/.upload-* -prune -mmin +120 -exec rm -rf {} + 2>/dev/null
	mkdir "$tm_work" && ln -s tethermux-host "$tm_work/tmux" &&
		echo '#!/bin/sh' | cat >"$tm_work/probe" && chmod 700 "$tm_work/probe" || return
	"$tm_work/probe" 2>/dev/null || { echo "programs cannot run there (noexec)" && return 1; }
	head -c "$tm_size" /dev/zero >"$tm_work/probe" && rm "$tm_work/probe"
}

# Copies the upload, and reports each step on descriptor 3. Some versions of head read ahead, which
# is harmless only because a single one reads the connection; dd then counts off what has come.
tm_copy() {
	head -c "$tm_bytes" | {
		while [ "$tm_bytes" -gt 0 ]; do
			dd ibs=1024 obs=65536 count=$((tm_step / 1024)) 2>/dev/null || return
			tm_say got >&3
			tm_bytes=$((tm_bytes - tm_step))
		done
		cat
	}
}

tm_receive() {
	LC_ALL=C
	export LC_ALL
	umask 077
	tm_copy | $tm_unpack >"$tm_new" && chmod 700 "$tm_new" || return
	[ $(($(wc -c <"$tm_new"))) = "$tm_size" ] || { echo "the upload was cut short" && return 1; }
}

# Another connection may have won the race, and a daemon may be running its file.
tm_place() {
	LC_ALL=C
	export LC_ALL
	umask 077
	mkdir -p "$tm_dir" || return
	[ -x "$tm_dir/tethermux-host" ] && cmp -s "$tm_new" "$tm_dir/tethermux-host" ||
		mv -f "$tm_new" "$tm_dir/" || return
	[ -L "$tm_dir/tmux" ] || mv -f "$tm_work/tmux" "$tm_dir/" || [ -L "$tm_dir/tmux" ] || return
	touch "$tm_dir/.verified"
}

tm_install() {
	tm_dir=$tm_root/$tm_id
	tm_work=$tm_root/.upload-$tm_mark
	tm_new=$tm_work/tethermux-host
	if ! tm_why=$(tm_prepare 2>&1 </dev/null); then
		tm_ours && rm -rf "$tm_work" 2>/dev/null
		tm_say skip "$tm_root	$tm_why"
		return
	fi
	trap 'rm -rf "$tm_work"' EXIT
	trap 'exit 1' HUP INT TERM PIPE
	tm_say send
	{ tm_why=$(tm_receive 2>&1); } 3>&1 || tm_fail unwritten "$tm_root	"$tm_why
	tm_why=$("$tm_new" hash 2>&1 </dev/null)
	[ "$tm_why" = "$tm_hash" ] || tm_fail badhash $tm_why
	tm_why=$(tm_place 2>&1 </dev/null) || tm_fail unwritten "$tm_root	"$tm_why
	rm -rf "$tm_work"
	trap - EXIT HUP INT TERM PIPE
	tm_start
}

set -f
tm_roots tm_install
tm_fail nowhere
