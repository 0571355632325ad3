# Prints what is not committed, new files included. The arguments are for git diff.
# New files are made known to a copy of the index, since an agent may be using the real one.
index=$(git rev-parse --git-path index) || exit
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 129' HUP
[ ! -e "$index" ] || cp -p "$index" "$scratch/index" || exit
export GIT_INDEX_FILE="$scratch/index"
run() { git --no-pager -c core.splitIndex=false -c core.hooksPath=/dev/null -c core.quotePath=false "$@"; }

# Status 1 is for a file that cannot be read, which git has named.
run add --intent-to-add --ignore-removal --ignore-errors --no-warn-embedded-repo -- :/
added=$?
[ $added -le 1 ] || exit $added

if [ -z "$(git rev-parse --revs-only --no-flags "$@" 2>/dev/null)" ]; then
	base=$(git rev-parse --quiet --verify HEAD || git hash-object -t tree /dev/null)
	set -- "$base" "$@"
fi
run diff --no-color --no-ext-diff "$@" && exit $added
