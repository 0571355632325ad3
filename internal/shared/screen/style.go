package screen

import (
	"strconv"

	"tethermux/internal/shared/vt"
)

// colour is a kind in two bits above a 24-bit value. Zero is the terminal's default.
type colour uint32

const (
	basic   colour = 1 << 24 // 0 to 7, or 60 to 67 if bright: its distance from SGR 30 or 40
	indexed colour = 2 << 24
	direct  colour = 3 << 24

	colourBits = 26
	colourMask = 1<<colourBits - 1
)

// style is a foreground, a background and attributes, from the lowest bit up. Zero is the default.
type style uint64

const (
	bold style = 1 << (2*colourBits + iota)
	dim
	italic
	blink
	reverse
	hidden
	struck
	overline
	graphic // from the line-drawing character set

	underlineShift       = 2*colourBits + 9
	underlines     style = 7 << underlineShift // 1 to 5, as in SGR 4:n
	backgrounds    style = colourMask << colourBits
	attributes           = ^(backgrounds | colourMask | graphic)
)

func (s style) foreground() colour { return colour(s & colourMask) }
func (s style) background() colour { return colour(s >> colourBits & colourMask) }
func (s style) underline() int     { return int(s >> underlineShift) }

func (s *style) setForeground(c colour) { *s = *s&^colourMask | style(c) }
func (s *style) setBackground(c colour) { *s = *s&^backgrounds | style(c)<<colourBits }
func (s *style) setUnderline(n int)     { *s = *s&^underlines | style(n)<<underlineShift }

// switchedBy is the attribute that each of SGR 1 to 9 turns on.
var switchedBy = [10]style{1: bold, 2: dim, 3: italic, 5: blink, 6: blink, 7: reverse, 8: hidden, 9: struck}

// apply carries out an SGR.
func (p *pen) apply(q *vt.Sequence) {
	for i := 0; i < max(q.Len(), 1); i++ {
		n := q.Param(i, 0)
		parts := q.Parts(i)
		switch {
		case n == 38 || n == 48 || n == 58:
			i += p.applyColour(q, i, parts)
		case parts > 0:
			if kind := q.Param(i+1, 0); n == 4 && parts == 1 && kind <= 5 {
				p.style.setUnderline(kind)
			}
			i += parts
		default:
			p.applySimple(n)
		}
	}
}

func (p *pen) applySimple(n int) {
	s := &p.style
	switch {
	case n == 0:
		*s = 0
		p.setUnderlineColour(0)
	case n >= 30 && n <= 37, n >= 90 && n <= 97:
		s.setForeground(basic | colour(n-30))
	case n >= 40 && n <= 47, n >= 100 && n <= 107:
		s.setBackground(basic | colour(n-40))
	case n == 4:
		s.setUnderline(1)
	case n <= 9:
		*s |= switchedBy[n]
	case n == 21:
		s.setUnderline(2)
	case n == 22:
		*s &^= bold | dim
	case n == 24:
		s.setUnderline(0)
	case n >= 23 && n <= 29 && n != 26:
		*s &^= switchedBy[n-20]
	case n == 39:
		s.setForeground(0)
	case n == 49:
		s.setBackground(0)
	case n == 53:
		*s |= overline
	case n == 55:
		*s &^= overline
	case n == 59:
		p.setUnderlineColour(0)
	}
}

// applyColour takes the 38, 48 or 58 at parameter i, and returns how many more belong to it.
func (p *pen) applyColour(q *vt.Sequence, i, parts int) int {
	var c colour
	taken := 1
	switch q.Param(i+1, 0) {
	case 5:
		if n := q.Param(i+2, 256); n <= 255 {
			c = indexed | colour(n)
		}
		taken = 2
	case 2:
		first := i + 2
		if parts > 4 {
			first++ // past the colour space
		}
		r, g, b := q.Param(first, 256), q.Param(first+1, 256), q.Param(first+2, 256)
		if r|g|b <= 255 {
			c = direct | colour(r<<16|g<<8|b)
		}
		taken = 4
	}
	switch {
	case c == 0 || parts > 0 && parts < taken:
	case q.Param(i, 0) == 38:
		p.style.setForeground(c)
	case q.Param(i, 0) == 48:
		p.style.setBackground(c)
	default:
		p.setUnderlineColour(c)
	}
	if parts > 0 {
		return parts
	}
	return taken
}

func (p *pen) setUnderlineColour(c colour) {
	if p.extra != nil || c != 0 {
		p.extra = extra{underline: c, hyperlink: p.extra.value().hyperlink}.pointer()
	}
}

func (p *pen) setHyperlink(hyperlink string) {
	p.extra = extra{underline: p.extra.value().underline, hyperlink: hyperlink}.pointer()
}

func appendInt(dst []byte, n int) []byte { return strconv.AppendInt(dst, int64(n), 10) }

// append appends the SGR parameters for the colour. The base is 30, 40 or 50 (underline).
func (c colour) append(dst []byte, base int, separator byte) []byte {
	value := int(c & 0xffffff)
	switch c &^ 0xffffff {
	case basic:
		return appendInt(dst, base+value)
	case indexed:
		return appendInt(append(appendInt(dst, base+8), separator, '5', separator), value)
	case direct:
		dst = append(appendInt(dst, base+8), separator, '2')
		if separator == ':' {
			dst = append(dst, ':')
		}
		for shift := 16; shift >= 0; shift -= 8 {
			dst = appendInt(append(dst, separator), value>>shift&0xff)
		}
		return dst
	}
	return appendInt(dst, base+9)
}

// appendAttributes appends an SGR parameter and a semicolon for each attribute but overline.
func (s style) appendAttributes(dst []byte) []byte {
	for n, attribute := range switchedBy {
		if s&attribute != 0 && n != 6 || n == 4 && s.underline() == 1 {
			dst = append(dst, byte('0'+n), ';')
		}
	}
	if n := s.underline(); n > 1 {
		dst = append(dst, '4', ':', byte('0'+n), ';')
	}
	return dst
}

// appendRendition appends the parameters of an SGR that selects the pen from any state.
func (p pen) appendRendition(dst []byte) []byte {
	dst = p.style.appendAttributes(append(dst, "0;"...))
	if p.style&overline != 0 {
		dst = append(dst, "53;"...)
	}
	if c := p.style.foreground(); c != 0 {
		dst = append(c.append(dst, 30, ';'), ';')
	}
	if c := p.style.background(); c != 0 {
		dst = append(c.append(dst, 40, ';'), ';')
	}
	if c := p.extra.value().underline; c != 0 {
		// With semicolons, a terminal that lacks SGR 58 would read the rest as attributes.
		dst = append(c.append(dst, 50, ':'), ';')
	}
	return dst[:len(dst)-1]
}
