# The saved directory stack is the last file that tcsh reads, and this stands in for it.
unset dirsfile
if ( $?_tethermux_dirsfile ) then
	set dirsfile = "$_tethermux_dirsfile"
	unset _tethermux_dirsfile
endif
if ( "$path[1]" != "$TETHERMUX_BIN" ) set path = ( "$TETHERMUX_BIN" $path:q )
# Installers write to ZDOTDIR, so at a prompt it is the user's own.
if ( $?ZDOTDIR ) then
	if ( "$ZDOTDIR" == "$TETHERMUX_BIN/shell/zsh" ) then
		unsetenv ZDOTDIR
		if ( $?TETHERMUX_ZDOTDIR ) then
			setenv ZDOTDIR "$TETHERMUX_ZDOTDIR"
		endif
	endif
endif
if ( $?TETHERMUX_REPORT ) then
	if ( "$cwd" != "$TETHERMUX_REPORT_DIR" ) cd "$TETHERMUX_REPORT_DIR"
	# Tools such as direnv act just before a prompt.
	if ( "`alias precmd`" != "" ) eval precmd
	set _tethermux_kind = "is not"
	if ( "`alias claude`" != "" ) set _tethermux_kind = "is alias"
	/usr/bin/env -0 | /bin/sh -c "$TETHERMUX_REPORT" "$_tethermux_kind"
endif
