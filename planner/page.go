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

	digits    = "0123456789"
	hexDigits = digits + "abcdef"
	letters   = "abcdefghijklmnopqrstuvwxyz"
)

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
	p.addPortOf(p)
	target, _, _ := strings.Cut(p.rest, "#")
	_, query, _ := strings.Cut(target, "?")
	for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if unescape(name) != "redirect_uri" {
			continue
		}
		value = unescape(value)
		// Other schemes are an application's own, and reach no port.
		if !strings.Contains(strings.ToLower(value), "http") {
			continue
		}
		callback, err := parseURL(value)
		if err != nil {
			return nil, fmt.Errorf("its redirect_uri: %w", err)
		}
		p.addPortOf(callback)
	}
	if len(p.ports) > maxPorts {
		return nil, errors.New("the URL names too many of the host's ports")
	}
	return p, nil
}

func (p *Page) addPortOf(of *Page) {
	port := of.port
	switch {
	case port != 0:
	case of.Secure():
		port = 443
	default:
		port = 80
	}
	if of.loopback && !slices.Contains(p.ports, port) {
		p.ports = append(p.ports, port)
	}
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

// Ports returns the loopback ports of the page and its redirect_uri. They mean the host's, so each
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
