setenv HOME "$TETHERMUX_HOME"
set home = "$HOME"
unsetenv TETHERMUX_HOME
