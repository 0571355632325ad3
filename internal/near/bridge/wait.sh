# What is left of a bridge once the proxy has its terminal. Stdin is the proxy's socket and stdout the
# terminal. The proxy sends one line, the exit status. The variables are set in wait.go.
send() {
	signalled=1
	printf "$1" >&0 2>/dev/null
}
trap '' PIPE
trap 'send "$resize"' WINCH
trap 'send "$leave"' HUP INT TERM
send "$ready"
while [ "$signalled" ]; do
	signalled=
	read -r code && exit "$code"
done
"$stty" "$modes" <&1 2>/dev/null
printf %s "$reset" 2>/dev/null
printf %s "$message" >&2
exit 1
