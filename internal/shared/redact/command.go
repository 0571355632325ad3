package redact

import (
	"encoding/hex"
	"slices"
	"strings"
)

// scanner finds secrets, and then looks again inside each word that was quoted.
type scanner struct {
	Redactor
	// readLimit is the bytes that may still be read. Text beyond it counts as secret.
	readLimit int
}

func (s *scanner) scan(text string) []span {
	if text == "" {
		return nil
	}
	s.readLimit -= len(text)
	if s.readLimit < 0 {
		return []span{{end: len(text)}}
	}
	spans := phraseSecrets(plainSecrets(text), text)
	spans = heredocSecrets(querySecrets(spans, text), text)
	lexer := newLexer(text)
	for words := lexer.command(nil); len(words) > 0; words = lexer.command(words[:0]) {
		s.command(words, false)
		for _, w := range words {
			if len(w.secrets) > 0 {
				spans = lexer.locate(spans, w)
			}
		}
	}
	return s.matches(s.spareNames(spans, text), text)
}

func (s *scanner) matches(spans []span, text string) []span {
	for _, pattern := range s.patterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if len(match) > 2 && match[2] >= 0 {
				match = match[2:]
			}
			if match[0] < match[1] {
				spans = append(spans, span{start: match[0], end: match[1]})
			}
		}
	}
	return spans
}

// context is what the earlier words of a command say about the next one.
type context struct {
	previous string
	// tmux is set among tmux's own arguments, where a word may be shell text.
	tmux bool
	// setting is set after a command that takes a name and then a value.
	setting bool
	// valueNext is set if the next word is a secret.
	valueNext bool
	// named is set after the first half of {"name": "TOKEN", "value": ...}.
	named bool
	// passwordFlag is the short flag with which the program takes a password.
	passwordFlag string
	// program is the last word that named one with rules of its own.
	program string
}

// command marks the secrets in the words of one command, or of a list of tmux commands.
func (s *scanner) command(words []word, tmux bool) {
	c := context{tmux: tmux}
	for i := 0; i < len(words); i++ {
		w := &words[i]
		c.mark(w)
		if w.nested {
			w.secrets = append(w.secrets, s.scan(w.text)...)
		}
		c.advance(w.text)
		// tmux accepts any prefix that names one command.
		keys := w.text == "send" || abbreviates(w.text, "send-k", "send-keys")
		if keys || w.text == "setb" || abbreviates(w.text, "set-b", "set-buffer") {
			i += s.typed(words[i+1:], keys)
		}
		if tmux && strings.HasSuffix(words[i].text, ";") {
			c = context{tmux: true}
		}
	}
}

func abbreviates(text, shortest, full string) bool {
	return strings.HasPrefix(text, shortest) && strings.HasPrefix(full, text)
}

func (c *context) mark(w *word) {
	name, _, assigns := strings.Cut(w.text, "=")
	switch {
	case c.valueNext && w.text != ";" && (c.setting || !strings.HasPrefix(w.text, "--")):
		w.hide(0)
	case c.takesLogin(c.previous):
		w.hidePassword(0)
	case c.program == "curl" && strings.HasPrefix(w.text, "-u"):
		w.hidePassword(len("-u"))
	case c.previous == "-H" || c.previous == "--header":
		if header, value, _ := strings.Cut(w.text, ":"); isName(header) && secretName(header) {
			w.hide(len(w.text) - len(strings.TrimLeft(value, " ")))
		}
	case c.passwordFlag != "" && strings.HasPrefix(w.text, c.passwordFlag):
		w.hide(len(c.passwordFlag))
	case c.setting && isProxy(c.previous), c.previous == "--proxy":
		w.secrets = userinfo(w.secrets, w.text, 0)
	}
	if !assigns || !isName(name) || c.isScript(w, name) {
		return
	}
	if c.takesLogin(name) {
		w.hidePassword(len(name) + 1)
	}
	// tmux takes -eNAME=value.
	if glued, ok := strings.CutPrefix(name, "-e"); secretName(name) || ok && secretName(glued) {
		w.hide(len(name) + 1)
	}
}

// takesLogin reports whether a flag's value is user:password.
func (c *context) takesLogin(flag string) bool {
	switch c.program {
	case "docker", "podman", "rsync", "date", "sort", "diff":
		return false
	case "curl":
		if len(flag) > 1 && flag[0] == '-' && flag[1] != '-' && strings.HasSuffix(strings.ToLower(flag), "u") {
			return true
		}
	case "http", "https":
		return flag == "-a"
	}
	return flag == "-u" || flag == "--user" || flag == "--proxy-user"
}

// hidePassword hides the password of a user:password that starts at an offset. A uid:gid has none, nor has a format.
func (w *word) hidePassword(at int) {
	if user, _, ok := strings.Cut(w.text[at:], ":"); ok && !isNumber(user) && !strings.HasPrefix(user, "+") && !strings.HasPrefix(user, "%") {
		w.hide(at + len(user) + 1)
	}
}

// isScript tells 'TOKEN=a cmd', whose secret ends at the space, from 'TOKEN=a b' after -e, whose does not.
func (c *context) isScript(w *word, name string) bool {
	if w.bare > len(name) || strings.HasPrefix(name, "-") {
		return false
	}
	flag := strings.HasPrefix(c.previous, "-")
	if flag && strings.HasSuffix(c.previous, "c") {
		return true
	}
	variable := flag && (strings.HasSuffix(c.previous, "e") || strings.HasSuffix(c.previous, "env") || strings.HasSuffix(c.previous, "arg"))
	return c.tmux && !variable
}

func (c *context) advance(text string) {
	flag := strings.HasPrefix(text, "-")
	switch {
	case c.valueNext && c.setting && text == "--":
	case c.program == "grep" || c.program == "rg":
		c.valueNext = false
	case flag && isName(text):
		// After a bare -p, mysql asks for the password.
		c.valueNext = text == c.passwordFlag && !strings.HasPrefix(c.program, "mysql") || secretName(text) && !isSwitch(text)
	case c.setting && c.previous != "-t" && !c.valueNext:
		name := text[strings.LastIndexAny(text, "@:")+1:]
		c.valueNext = isName(name) && secretName(name)
	default:
		c.valueNext = text == "Bearer" || c.named && text == "value"
	}
	c.named = (c.previous == "name" || c.previous == "key") && secretName(text)
	if c.passwordFlag != "" && strings.HasPrefix(text, c.passwordFlag) {
		c.passwordFlag = ""
	}
	previous := c.previous
	c.previous = text

	program := text[strings.LastIndexByte(text, '/')+1:]
	if flag, known := passwordFlag(program); known && c.program != "grep" && c.program != "rg" {
		c.program = program
		c.passwordFlag = flag
	}
	switch program {
	case "tmux":
		c.tmux = true
	case "env", "export", "sudo":
		c.tmux = false
	case "set", "setw", "setenv", "config":
		c.setting = previous != "secret"
	default:
		c.setting = c.setting || strings.HasPrefix(text, "set-")
	}
}

// passwordFlag returns the short flag with which a program takes a password, and whether the program has rules of its own.
func passwordFlag(program string) (flag string, known bool) {
	switch program {
	case "mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass", "mongo", "mongosh", "mongodump", "login", "twine", "7z", "useradd", "usermod":
		return "-p", true
	case "zip", "unzip", "sqlcmd", "mosquitto_pub", "mosquitto_sub", "ipmitool":
		return "-P", true
	case "ldapsearch", "ldapadd", "ldapmodify", "add-generic-password":
		return "-w", true
	case "redis-cli":
		return "-a", true
	case "ssh-keygen":
		return "-N", true
	case "enc":
		return "-k", true
	case "curl", "http", "https", "docker", "podman", "rsync", "grep", "rg", "date", "sort", "diff":
		return "", true
	}
	return "", false
}

// isSwitch reports whether a flag with a secret's name takes no value.
func isSwitch(flag string) bool {
	verb, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "-")
	return slices.Contains([]string{"no", "with", "ask", "show", "skip", "use", "gen", "generate", "list", "recv", "import", "export"}, verb)
}

// typed marks the arguments of send-keys or set-buffer, and returns how many there are.
func (s *scanner) typed(words []word, keys bool) int {
	for i, w := range words {
		// A typed "\;" reaches us as ";", so under typedLength no word is trusted to end the text.
		if w.text == ";" && !s.typedLength {
			words = words[:i+1]
			break
		}
	}
	first, flags := skipFlags(words)
	for i := range words {
		w := &words[i]
		if s.typedLength && i >= first && w.text != "" && w.text != ";" && w.text != "Enter" {
			w.secrets = []span{{end: len(w.text), note: Length(w.text)}}
		} else if w.nested {
			w.secrets = s.scan(w.text)
		}
	}
	if !s.typedLength {
		// `send` may be another program's word, whose arguments are separate after all.
		c := context{tmux: true}
		for i := range words {
			c.mark(&words[i])
			c.advance(words[i].text)
		}
		if keys {
			s.joined(words[first:], strings.Contains(flags, "H"))
		}
	}
	return len(words)
}

// skipFlags returns the index of the first word that is typed, and the flags before it.
func skipFlags(words []word) (first int, flags string) {
	for ; first < len(words); first++ {
		text := words[first].text
		if text == "--" {
			return first + 1, flags
		}
		if len(text) < 2 || text[0] != '-' || text[1] == '-' {
			break
		}
		if i := strings.IndexAny(text, "tbncN"); i == len(text)-1 {
			first++
		} else if i >= 0 {
			text = text[:i]
		}
		flags += text
	}
	return min(first, len(words)), flags
}

// joined scans what the keys type together, since a secret and its name may be in different ones.
func (s *scanner) joined(keys []word, inHex bool) {
	if len(keys) < 2 {
		return
	}
	var line strings.Builder
	starts := make([]int, len(keys)+1)
	for i, key := range keys {
		line.WriteString(keyText(key.text, inHex))
		starts[i+1] = line.Len()
	}
	secret := make([]bool, line.Len())
	for _, found := range s.scan(line.String()) {
		for i := found.start; i < found.end; i++ {
			secret[i] = true
		}
	}
	for i := range keys {
		key := &keys[i]
		marks := secret[starts[i]:starts[i+1]]
		for at := 0; at < len(marks); at++ {
			from := at
			for at < len(marks) && marks[at] {
				at++
			}
			if at > from && len(marks) != len(key.text) {
				key.hide(0)
			} else if at > from {
				key.secrets = append(key.secrets, span{start: from, end: at})
			}
		}
	}
}

func keyText(key string, inHex bool) string {
	if inHex {
		if decoded, err := hex.DecodeString(strings.TrimPrefix(key, "0x")); err == nil {
			return string(decoded)
		}
	}
	switch key {
	case "Space", "Tab":
		return " "
	case "Enter", "C-m", "C-j", "KPEnter":
		return "\n"
	}
	return key
}
