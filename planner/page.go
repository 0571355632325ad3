package planner

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxURL is what common web servers take in a request line.
	maxURL = 8 << 10
	// maxHost is DNS's limit.
	maxHost = 253
	// maxPorts is one for the page and one for its callback.
	maxPorts = 2
	// maxNesting is how many URLs deep a callback is looked for.
	maxNesting = 3

	digits    = "0123456789"
	hexDigits = digits + "abcdef"
	letters   = "abcdefghijklmnopqrstuvwxyz"
)

// FirstEphemeralPort starts the range from which systems give out any free port, as a sign-in asks for.
// Services that other programs look for listen below it.
const FirstEphemeralPort = 32768

var errScheme = errors.New("only http and https URLs can be opened")

// Page is a web page to open on near. Its URL is the only far text that a plan can hold, so it
// takes only what a browser reads in one way, and is written out again from its parts.
type Page struct {
	scheme, host, rest string
	port               uint16 // 0 if it is not given
	loopback           bool
	ports              []uint16
}

// NewPage checks a URL from the host. The error does not quote it.
func NewPage(url string) (*Page, error) {
	if len(url) > maxURL {
		return nil, fmt.Errorf("the URL is longer than %d bytes", maxURL)
	}
	p, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	p.addPort(p.OwnPort())
	if err := p.addCallbacks(p.rest, maxNesting); err != nil {
		return nil, err
	}
	if len(p.ports) > maxPorts {
		return nil, errors.New("the URL names too many of the host's ports")
	}
	return p, nil
}

// addCallbacks notes the loopback ports that a URL's parameters name. A sign-in often wraps one URL
// in another, so each value is searched in turn.
func (p *Page) addCallbacks(url string, depth int) error {
	_, query, _ := strings.Cut(url, "?")
	for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' || r == '#' }) {
		name, value, _ := strings.Cut(pair, "=")
		name, value = unescape(name), unescape(value)
		callback, err := parseURL(value)
		switch {
		case err == nil:
			p.addPort(callback.OwnPort())
		// Other schemes are an application's own, and reach no port.
		case name == "redirect_uri" && strings.Contains(lowerASCII(value), "http"):
			return fmt.Errorf("its redirect_uri: %w", err)
		case namesPort(name):
			// A lower number is more likely a service's that the page talks about.
			if port, err := strconv.ParseUint(value, 10, 16); err == nil && port >= FirstEphemeralPort {
				p.addPort(uint16(port))
			}
		}
		if depth > 0 {
			if err := p.addCallbacks(value, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

// namesPort takes such names as port, cli_port and callbackPort.
func namesPort(name string) bool {
	return name == "port" || strings.HasSuffix(name, "_port") || strings.HasSuffix(name, "-port") || strings.HasSuffix(name, "Port")
}

// addPort stops one past the limit, which is enough to refuse the URL.
func (p *Page) addPort(port uint16) {
	if port != 0 && len(p.ports) <= maxPorts && !slices.Contains(p.ports, port) {
		p.ports = append(p.ports, port)
	}
}

// OwnPort returns the port of a page that is on the loopback, and 0 for any other.
func (p *Page) OwnPort() uint16 {
	switch {
	case !p.loopback:
		return 0
	case p.port != 0:
		return p.port
	case p.Secure():
		return 443
	}
	return 80
}

// MovedTo returns a loopback page as it is reached through a forward from an address of near's.
// Only "127.0.0.1" and "::1" replace the page's host, as any other forward serves every name of the loopback.
func (p *Page) MovedTo(host string, port uint16) *Page {
	moved := *p
	if port != p.OwnPort() {
		moved.port = port
	}
	switch host {
	case "127.0.0.1":
		moved.host = host
	case "::1":
		moved.host = "[::1]"
	}
	return &moved
}

// URL returns the page's address in printable ASCII. It is empty for a Page that NewPage did not make.
func (p *Page) URL() string {
	switch {
	case p == nil || p.scheme == "":
		return ""
	case p.port == 0:
		return p.scheme + "://" + p.host + p.rest
	}
	return p.scheme + "://" + p.host + ":" + strconv.Itoa(int(p.port)) + p.rest
}

// Host returns the name or address that the browser will contact, in lower case.
func (p *Page) Host() string { return p.host }

// Secure reports whether the scheme is https.
func (p *Page) Secure() bool { return p.scheme == "https" }

// Ports returns the loopback ports of the page and its callback. They mean the host's, so each
// must lead there before the page is opened.
func (p *Page) Ports() []uint16 { return slices.Clone(p.ports) }

func parseURL(url string) (*Page, error) {
	scheme, after, _ := strings.Cut(url, "://")
	p := &Page{scheme: lowerASCII(scheme)}
	if p.scheme != "http" && p.scheme != "https" {
		return nil, errScheme
	}
	if strings.ContainsFunc(url, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errors.New("the URL holds a control character")
	}
	end := strings.IndexAny(after+"/", "/?#")
	authority := lowerASCII(after[:end])
	p.rest = escape(after[end:])
	if strings.Contains(authority, "@") {
		return nil, errors.New("a URL with a user name can pass for another site's")
	}
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		port, err := strconv.ParseUint(authority[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return nil, errors.New("a port is a number from 1 to 65535")
		}
		p.port = uint16(port)
		authority = authority[:colon]
	}
	if err := p.setHost(authority); err != nil {
		return nil, err
	}
	return p, nil
}

// setHost refuses the many other spellings that a browser takes for the loopback, such as 127.1.
func (p *Page) setHost(host string) error {
	p.host = host
	name := strings.TrimSuffix(host, ".")
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	switch {
	case len(host) > maxHost:
		return errors.New("the URL's host is too long")
	case host == "0.0.0.0", host == "[::]": // what servers print when they listen everywhere
		p.host = "localhost"
		p.loopback = true
	case host == "127.0.0.1", host == "[::1]":
		p.loopback = true
	case strings.HasPrefix(host, "["):
		address, closed := strings.CutSuffix(host[1:], "]")
		if !closed || !only(address, hexDigits+":") || strings.IndexByte(address, ':') != 4 || address[0] == '0' {
			return errors.New("the URL's IPv6 address must be [::1] or a routable one")
		}
	case !only(name, letters+digits+".-_") || slices.Contains(labels, ""):
		return errors.New("the URL's host must be a name in ASCII")
	case only(last, digits) || strings.HasPrefix(last, "0x"):
		if len(labels) != 4 || slices.ContainsFunc(labels, notOctet) || labels[0] == "127" || labels[0] == "0" {
			return errors.New("the URL's IPv4 address must be 127.0.0.1 or a routable one, in four decimal parts")
		}
	default:
		p.loopback = last == "localhost" || name == "localhost.localdomain" || name == "localhost6" || name == "ip6-localhost"
	}
	return nil
}

func notOctet(text string) bool {
	n, err := strconv.ParseUint(text, 10, 8)
	return err != nil || strconv.FormatUint(n, 10) != text
}

func only(text, set string) bool { return strings.Trim(text, set) == "" }

// lowerASCII leaves other letters alone: some of them fold to ASCII ones.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}

// escape also encodes quotes and "$", in case the opener is a script that is careless with its argument.
func escape(text string) string {
	var out []byte
	for _, c := range []byte(text) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte("\"$'<>\\^`{|}", c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func unescape(text string) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c = byte(n)
				i += 2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
