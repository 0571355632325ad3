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

# Installers write to ZDOTDIR, so at a prompt it is the user's own.
function __tethermux_zdotdir --on-event fish_prompt
    if test "$ZDOTDIR" = "$TETHERMUX_BIN/shell/zsh"
        set -e ZDOTDIR
        test -z "$TETHERMUX_ZDOTDIR"; or set -gx ZDOTDIR $TETHERMUX_ZDOTDIR
    end
end

if set -q TETHERMUX_REPORT
    # Tools such as direnv and mise act on this event too, and theirs come after this handler.
    function __tethermux_report --on-event fish_prompt
        functions -e __tethermux_report
        test "$PWD" = "$TETHERMUX_REPORT_DIR"; or cd $TETHERMUX_REPORT_DIR
        emit fish_prompt
        set -l kind (type -t claude 2>/dev/null)
        /usr/bin/env -0 | /bin/sh -c "$TETHERMUX_REPORT" "is $kind"
    end
end
