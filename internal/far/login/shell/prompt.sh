# Read before each prompt of bash, and before the first of a POSIX shell.
PATH=$TETHERMUX_BIN:${PATH#"$TETHERMUX_BIN":}
# Installers write to ZDOTDIR, so at a prompt it is the user's own.
if [ "${ZDOTDIR-}" = "$TETHERMUX_BIN/shell/zsh" ]; then
	if [ -n "${TETHERMUX_ZDOTDIR-}" ]; then ZDOTDIR=$TETHERMUX_ZDOTDIR; else unset ZDOTDIR; fi
fi
