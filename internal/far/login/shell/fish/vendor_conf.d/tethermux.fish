# fish finds this through XDG_DATA_DIRS, and reads it before the user's config.fish.
function __tethermux_path --on-variable PATH
    if test -n "$TETHERMUX_BIN"; and test "$PATH[1]" != "$TETHERMUX_BIN"
        set -l others
        for dir in $PATH
            test "$dir" = "$TETHERMUX_BIN"; or set -a others $dir
        end
        set -gx PATH $TETHERMUX_BIN $others
    end
end
__tethermux_path
