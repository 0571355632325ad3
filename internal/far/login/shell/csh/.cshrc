# csh looks nowhere but in HOME, so a pane's starts with this folder as its home.
source "$TETHERMUX_BIN/shell/csh/home.csh"
if ( $?tcsh && -r "$HOME/.tcshrc" ) then
	source "$HOME/.tcshrc"
else if ( -r "$HOME/.cshrc" ) then
	source "$HOME/.cshrc"
endif
set path = ( "$TETHERMUX_BIN" $path:q )
if ( $?dirsfile ) then
	if ( "$dirsfile" != "$TETHERMUX_BIN/shell/csh/last.csh" ) set _tethermux_dirsfile = "$dirsfile"
endif
set dirsfile = "$TETHERMUX_BIN/shell/csh/last.csh"
