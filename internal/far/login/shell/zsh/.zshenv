# Every zsh in a pane starts here. ZDOTDIR is the user's own again while their files are read.
if [[ -n ${TETHERMUX_ZDOTDIR-} ]]; then ZDOTDIR=$TETHERMUX_ZDOTDIR; else unset ZDOTDIR; fi

_tethermux_path() {
	emulate -L zsh
	[[ -z $TETHERMUX_BIN || $path[1] == "$TETHERMUX_BIN" ]] || path=("$TETHERMUX_BIN" "${(@)path:#$TETHERMUX_BIN}")
}

# Makes the next zsh start here too.
_tethermux_pass_on() {
	emulate -L zsh
	_tethermux_path
	[[ -z $TETHERMUX_BIN ]] || export TETHERMUX_ZDOTDIR=$ZDOTDIR ZDOTDIR=$TETHERMUX_BIN/shell/zsh
}

# Installers write to ZDOTDIR, so at a prompt only a command that starts zsh or claude gets ours.
_tethermux_preexec() {
	emulate -L zsh -o extended_glob
	_tethermux_path
	if [[ $3 == (*[\;\&\|$'\n']|)\ #([A-Z_]##=[^\ ]#\ |exec\ )#([^\ ]#/|)(claude(\ *|)|(zsh|\$SHELL)(\ -(l|-login)*|)) ]]; then
		_tethermux_pass_on
	fi
}

_tethermux_precmd() {
	emulate -L zsh
	_tethermux_path
	if [[ $ZDOTDIR == "$TETHERMUX_BIN/shell/zsh" ]]; then
		if [[ -n $TETHERMUX_ZDOTDIR ]]; then ZDOTDIR=$TETHERMUX_ZDOTDIR; else unset ZDOTDIR; fi
	fi
}

# Tools such as direnv and mise act just before a prompt, and theirs come after this hook.
_tethermux_report() {
	local _tethermux_each
	[[ $PWD == "$TETHERMUX_REPORT_DIR" ]] || cd "$TETHERMUX_REPORT_DIR"
	for _tethermux_each in "${(@)precmd_functions:#_tethermux_report}"; do "$_tethermux_each"; done
	/usr/bin/env -0 | /bin/sh -c "$TETHERMUX_REPORT" "$(whence -w claude)"
}

if [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then source "${ZDOTDIR:-$HOME}/.zshenv"; fi

if [[ -o interactive && -z ${ZSH_EXECUTION_STRING-} ]]; then
	precmd_functions+=(_tethermux_precmd ${TETHERMUX_REPORT:+_tethermux_report})
	preexec_functions+=(_tethermux_preexec)
elif [[ -o login || -o interactive ]]; then
	# There will be no prompt, so wait for the first command that is not in a start-up file.
	trap 'if [[ $ZSH_EVAL_CONTEXT == (cmdarg|toplevel)* ]]; then trap - DEBUG; _tethermux_pass_on; fi' DEBUG
else
	_tethermux_pass_on
fi
