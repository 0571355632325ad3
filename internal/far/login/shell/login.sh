# A pane's bash or POSIX shell reads this in place of its own login files.
if [ -n "${TETHERMUX_ENV-}" ]; then ENV=$TETHERMUX_ENV; else unset ENV; fi
unset TETHERMUX_ENV
_tethermux_prompt='PATH=${TETHERMUX_BIN:+$TETHERMUX_BIN:}${PATH#"${TETHERMUX_BIN-}":}'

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
	;;
esac

eval "$_tethermux_prompt"
export PATH
unset _tethermux_prompt _tethermux_hook
