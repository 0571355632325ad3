#!/bin/sh
# usage: need.sh PROGRAM... [--optional PROGRAM...]
#
# Installs the programs that are missing, if that can be done without a password. Otherwise it
# prints the line that installs them, and fails unless they are all optional.
set -eu
PATH=$PATH:/usr/sbin:/sbin:/usr/local/sbin

has() { command -v "$1" >/dev/null 2>&1; }

manager=
for candidate in apt-get dnf apk pacman zypper brew; do
	if has $candidate; then
		manager=$candidate
		break
	fi
done

package() {
	case $manager:$1 in
	pacman:ssh* | brew:ssh* | zypper:ssh*) echo openssh ;;
	dnf:ssh) echo openssh-clients ;;
	*:ssh) echo openssh-client ;;
	*:sshd) echo openssh-server ;;
	apt-get:cc) echo gcc libc6-dev ;;
	apk:cc) echo gcc musl-dev ;;
	*:cc) echo gcc ;;
	apt-get:dropbear) echo dropbear-bin ;;
	*:qemu-aarch64-static) echo qemu-user-static ;;
	brew:npm) echo node ;;
	apt-get:script | apt-get:logger) echo bsdutils ;;
	apk:logger) echo logger ;;
	dnf:script) echo util-linux-script ;;
	apk:script) echo util-linux-misc ;;
	*:script | *:logger) echo util-linux ;;
	*) echo "$1" ;;
	esac
}

packages='' missing='' required='' optional=false
for program; do
	if [ "$program" = --optional ]; then
		optional=true
	elif ! has "$program"; then
		missing="$missing $program"
		packages="$packages $(package "$program")"
		$optional || required="$required $program"
	fi
done
[ -n "$missing" ] || exit 0

sudo='sudo '
if [ "$(id -u)" = 0 ] || [ "$manager" = brew ]; then sudo=; fi
case $manager in
apt-get) line="${sudo}apt-get update -qq && ${sudo}apt-get install -qy --no-install-recommends$packages" ;;
dnf | zypper) line="$sudo$manager install -y$packages" ;;
apk) line="${sudo}apk add$packages" ;;
pacman) line="${sudo}pacman -S --needed --noconfirm$packages" ;;
brew) line="brew install$packages" ;;
*) line= ;;
esac

# Nothing is installed for the sake of optional programs alone, except in CI, where they are not optional.
if [ -n "$line" ] && [ -n "$required${CI:-}" ] && { [ -z "$sudo" ] || sudo -n true 2>/dev/null; }; then
	echo "Installing:$packages" >&2
	if DEBIAN_FRONTEND=noninteractive sh -c "$line" </dev/null >&2; then exit 0; fi
fi

if [ -n "$required" ]; then
	echo "Not installed:$missing" >&2
else
	echo "Not installed, so their tests will be skipped:$missing" >&2
fi
[ -z "$line" ] || echo "To install: $line" >&2
[ -z "$required" ]
