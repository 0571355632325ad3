# Every zsh in a pane starts here. ZDOTDIR is the user's own again while their files are read.
if [[ -n ${TETHERMUX_ZDOTDIR-} ]]; then ZDOTDIR=$TETHERMUX_ZDOTDIR; else unset ZDOTDIR; fi

_tethermux_path() {
	emulate -L zsh
	[[ -n $TETHERMUX_BIN ]] || return 0
	[[ $path[1] == "$TETHERMUX_BIN" ]] || path=("$TETHERMUX_BIN" "${(@)path:#$TETHERMUX_BIN}")
	# A prompt's aliases may use a ZDOTDIR that the user set, so there it stays theirs.
	if [[ -z $ZDOTDIR || ! -o interactive ]]; then
		export TETHERMUX_ZDOTDIR=$ZDOTDIR ZDOTDIR=$TETHERMUX_BIN/shell/zsh
	fi
}

if [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then source "${ZDOTDIR:-$HOME}/.zshenv"; fi

if [[ -o interactive && -z ${ZSH_EXECUTION_STRING-} ]]; then
	precmd_functions+=(_tethermux_path)
	preexec_functions+=(_tethermux_path)
elif [[ -o login || -o interactive ]]; then
	# There will be no prompt, so wait for the first command that is not in a start-up file.
	trap 'if [[ $ZSH_EVAL_CONTEXT == (cmdarg|toplevel)* ]]; then trap - DEBUG; _tethermux_path; fi' DEBUG
else
	_tethermux_path
fi
