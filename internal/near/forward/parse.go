package forward

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// anyAddress is ssh's name for all of this machine's addresses.
const anyAddress = "*"

// Parse reads ssh's [BIND:]PORT:HOST:HOSTPORT, or [LOCAL:]PORT for the host's loopback.
// An IPv6 address goes in brackets.
func Parse(text string) (wire.Forward, error) {
	bind := wire.Loopback
	host := wire.Loopback
	var local, far string
	switch fields := split(strings.TrimSpace(text)); {
	case strings.Contains(text, "/"):
		return wire.Forward{}, malformed(text, "only TCP ports can be forwarded")
	case len(fields) <= 2:
		local = fields[0]
		far = fields[len(fields)-1]
	case len(fields) == 4:
		bind = cmp.Or(fields[0], anyAddress)
		fields = fields[1:]
		fallthrough
	case len(fields) == 3:
		local = fields[0]
		host = fields[1]
		far = fields[2]
	default:
		return wire.Forward{}, malformed(text, "it has too many colons")
	}
	if !validHost(bind) || !validHost(host) {
		return wire.Forward{}, malformed(text, "an address is missing or malformed")
	}
	f := wire.Forward{Near: address(bind, local), Far: address(host, far)}
	if f.Near.Port == 0 || f.Far.Port == 0 {
		return wire.Forward{}, malformed(text, "a port is a number from 1 to 65535")
	}
	return f, nil
}

func malformed(text, why string) error {
	return fault.New("write PORT, LOCAL:PORT or [BIND:]PORT:HOST:HOSTPORT, with IPv6 addresses in brackets", "%.80q is not a forward: %s", text, why)
}

func address(host, portText string) wire.Address {
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		port = 0
	}
	return wire.Address{Host: strings.ToLower(host), Port: uint16(port)}
}

func validHost(host string) bool {
	return host != "" && len(host) < 256 &&
		!strings.ContainsFunc(host, func(r rune) bool { return r == '[' || r == ']' || r == ' ' || !unicode.IsPrint(r) })
}

// split cuts at the colons that are outside brackets, and drops the brackets.
func split(text string) (fields []string) {
	for more := true; more; {
		var field string
		if inside, after, closed := strings.Cut(text, "]"); closed && text[0] == '[' && (after == "" || after[0] == ':') {
			field = inside[1:]
			text, more = strings.CutPrefix(after, ":")
		} else {
			field, text, more = strings.Cut(text, ":")
		}
		fields = append(fields, field)
	}
	return fields
}

// Matching returns the forwards that an order to stop means: all for the zero one, else those of its
// near port, else, for a bare PORT, those that lead to that port.
func Matching(all []wire.Forward, wanted wire.Forward) []wire.Forward {
	var near, far []wire.Forward
	for _, f := range all {
		if wanted == (wire.Forward{}) || f.Near.Port == wanted.Near.Port {
			near = append(near, f)
		} else if f.Far.Port == wanted.Far.Port && wanted.Near == wanted.Far {
			far = append(far, f)
		}
	}
	if near != nil {
		return near
	}
	return far
}
