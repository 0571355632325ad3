# The saved directory stack is the last file that tcsh reads, and this stands in for it.
unset dirsfile
if ( $?_tethermux_dirsfile ) then
	set dirsfile = "$_tethermux_dirsfile"
	unset _tethermux_dirsfile
endif
if ( "$path[1]" != "$TETHERMUX_BIN" ) set path = ( "$TETHERMUX_BIN" $path:q )
