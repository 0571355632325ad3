# A pane's bash or POSIX shell reads this in place of its own login files.
if [ -n "${TETHERMUX_ENV-}" ]; then ENV=$TETHERMUX_ENV; else unset ENV; fi
unset TETHERMUX_ENV
_tethermux_prompt='[ -z "${TETHERMUX_BIN-}" ] || . "$TETHERMUX_BIN/shell/prompt.sh"'

case ${0##*/} in
*bash*)
	set +o posix
	shopt -u inherit_errexit 2>/dev/null
	[ "${HISTFILE-}" != ~/.sh_history ] || HISTFILE=~/.bash_history
	[ "${PROMPT_COMMAND-}" != "$_tethermux_prompt" ] || unset PROMPT_COMMAND
	_tethermux_hook=${BASH_ENV-}

	[ ! -r /etc/profile ] || . /etc/profile
	if [ -r ~/.bash_profile ]; then
		. ~/.bash_profile
	elif [ -r ~/.bash_login ]; then
		. ~/.bash_login
	elif [ -r ~/.profile ]; then
		. ~/.profile
	fi

	if [ -n "${TETHERMUX_REPORT-}" ]; then
		# Tools such as direnv and mise act just before a prompt.
		[ "$PWD" = "$TETHERMUX_REPORT_DIR" ] || cd "$TETHERMUX_REPORT_DIR"
		eval 'for _tethermux_each in ${PROMPT_COMMAND[@]+"${PROMPT_COMMAND[@]}"}; do eval "$_tethermux_each"; done'
		set -m
		/usr/bin/env -0 | /bin/sh -c "$TETHERMUX_REPORT" "is $(type -t claude)"
	fi
	if [ "${BASH_ENV-}" != "$_tethermux_hook" ]; then
		export TETHERMUX_BASH_ENV="${BASH_ENV-}" BASH_ENV="$_tethermux_hook"
	fi
	# The user's own command may call functions that a nested shell lacks, so it is not exported.
	if [ -n "${PROMPT_COMMAND-}" ]; then
		PROMPT_COMMAND="$PROMPT_COMMAND
$_tethermux_prompt"
	else
		export PROMPT_COMMAND="$_tethermux_prompt"
	fi 2>/dev/null
	;;
*)
	[ ! -r /etc/profile ] || . /etc/profile
	[ ! -r ~/.profile ] || . ~/.profile
	case ${KSH_VERSION-} in
	'') _tethermux_hook=${ENV-} ;;
	*MIRBSD*) _tethermux_hook=${ENV-$HOME/.mkshrc} ;;
	*) _tethermux_hook=${ENV-$HOME/.kshrc} ;;
	esac
	[ ! -r "$_tethermux_hook" ] || . "$_tethermux_hook"
	if [ -n "${TETHERMUX_REPORT-}" ]; then
		[ "$PWD" = "$TETHERMUX_REPORT_DIR" ] || cd "$TETHERMUX_REPORT_DIR"
		/usr/bin/env -0 | /bin/sh -c "$TETHERMUX_REPORT" "$(command -V claude 2>/dev/null)"
	fi
	;;
esac

eval "$_tethermux_prompt"
export PATH
unset _tethermux_prompt _tethermux_hook
