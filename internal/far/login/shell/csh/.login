# Only a tcsh that was built to read .login before .cshrc comes here.
source "$TETHERMUX_BIN/shell/csh/home.csh"
if ( -r "$HOME/.login" ) source "$HOME/.login"
set dirsfile = "$TETHERMUX_BIN/shell/csh/last.csh"
