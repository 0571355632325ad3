# BASH_ENV: every bash that is not interactive reads this, after the login files if it reads those.
if [ -n "${TETHERMUX_BASH_ENV-}" ] && [ -r "$TETHERMUX_BASH_ENV" ]; then . "$TETHERMUX_BASH_ENV"; fi
if shopt -q login_shell; then PATH=$TETHERMUX_BIN:${PATH#"$TETHERMUX_BIN":}; fi
