#!/bin/sh
# A stand-in for Claude Code. It notes how it was started. On pipes it obeys each turn's text.
/usr/bin/env >~/env
PATH=$PATH:/usr/bin:/bin
printf '%s\0' "$@" >~/args
echo $$ >~/pid
echo "ready on $SIDE in $PWD"
[ ! -t 0 ] || exec cat

result() { echo "{\"type\":\"result\",\"text\":\"$1\"}"; }

while IFS= read -r line; do
	case $line in
	*'"interrupt"'*) result interrupted ;;
	*'"hang"'*) echo '{"type":"hanging"}' ;;
	*'"deaf"'*)
		trap 'echo "{\"type\":\"term\"}"' TERM
		echo '{"type":"hanging"}'
		while :; do
			if read -r line; then echo '{"type":"ignored"}'; else sleep 1; fi
		done
		;;
	*'"count"'*)
		awk 'BEGIN { for (n = 0; n < 20000; n++) printf "{\"type\":\"n\",\"text\":\"%0500d\"}\n", n }'
		result counted
		;;
	*'"big"'*) printf '{"type":"result","text":"' && head -c 9000000 /dev/zero | tr '\0' x && echo '"}' ;;
	*'"complain"'*) echo 'a complaint' >&2 && result complained ;;
	*) printf '%s\n' "$line" >>~/turns && result "pid $$" ;;
	esac
done
exit 3
