package redact

import (
	"regexp"
	"strings"
	"sync"
)

// phrase finds a secret by the words around it. The secret is the pattern's first group.
type phrase struct {
	// hint is in every match, in lower case. Without it in a text, the pattern is not even compiled.
	hint    string
	pattern func() *regexp.Regexp
}

// In a pattern, a space stands for blanks and continued lines, … for more of the same command, and ‹› for the secret as one shell word.
func newPhrase(hint, pattern string) phrase {
	return phrase{hint, sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)" + strings.NewReplacer(
			" ", `(?:[ \t]|\\\r?\n|\\\r)+`,
			"…", `(?:[^|;&\r\n]|\\\r?\n|\\\r)*?`,
			"‹›", `("[^"]*"|'[^']*'|[^\s;&|'"<>\\]+)`,
		).Replace(pattern))
	})}
}

const (
	// readsSecret is a command that takes a secret on its standard input.
	readsSecret = `(?:--(?:password|passphrase|token|secret)-(?:stdin|fd)|--with-(?:token|api-key)|sudo (?-i:-k?S)|passwd|secret (?:set|put|create)|vault login)`
	// urlRest is the rest of a URL.
	urlRest = `([\w/@=%.:\[\]-]*[\w\]])`
)

// phrases is made at first use, since every start of the host binary would pay for it.
var phrases = sync.OnceValue(func() []phrase {
	return []phrase{
		newPhrase("|", `\b(?:echo|printf)(?: -\w+| ['"]?%s(?:\\n)?['"]?)* ‹›[\s\\]*\|\s*…`+readsSecret),
		newPhrase("<<<", readsSecret+`…<<<\s*‹›`),
		newPhrase("<<", readsSecret+`…<<-?\s*['"]?\w+['"]?[\r\n]+([^\r\n]+)`),
		newPhrase("password", `\bpassword(?: E?|\(|\s*=\s*N)'([^'\s][^']*)'`),
		newPhrase("password", `\b(?:login \S+|wifi connect …) password ‹›`),
		newPhrase("identified", `\bidentified(?: with \w+)? by ‹›`),
		newPhrase("secret", `\bsecret set…\s(?:--body[\s=]|-b|--value[\s=])\s*‹›`),
		newPhrase("put-parameter", `put-parameter …--value(?: |=)‹›`),
		newPhrase("pass:", `(?:^|[\s='"])pass:‹›`),
		newPhrase("htpasswd", `\bhtpasswd -\w*(?:nb|bn)\w* \S+ ‹›`),
		newPhrase("htpasswd", `\bhtpasswd -[a-mo-z]*b[a-mo-z]* \S+ \S+ ‹›`),
		newPhrase("redis-cli", `\bredis-cli …\bauth ‹›`),
		newPhrase("requirepass", `\brequirepass ‹›`),
		newPhrase("authtoken", `authtoken ‹›`),
		newPhrase("vault", `\bvault (?:login|operator unseal) ([^\s;&|'"-][^\s;&|'"]*)`),
		newPhrase("sqlplus", `\bsqlplus (?:-\w+ )*\w+/([^\s@]+)`),
		newPhrase("%", `\s(?-i:-U)\s*['"]?[\w\\/.-]+%([^\s'"]+)`),
		newPhrase("@tcp(", `\w:([^\s:'"]+)@tcp\(`),
		newPhrase("auth", `auth\s*=?\s*\(\s*['"][^'"]*['"],\s*("[^"]*"|'[^']*')`),
		newPhrase("</", `<\w*(?:password|secret|token|apikey)>([^<]+)</`),
		newPhrase(": ", `(?:password|secret|token|api_?key): [|>]-?[\r\n]+[[:blank:]]+([^\r\n]+)`),
		newPhrase("hooks.", `\bhooks\.(?:slack|zapier)\.com/(?:services|workflows|triggers|hooks)/`+urlRest),
		newPhrase("webhook", `(?:discord(?:app)?\.com/api/webhooks|\.office\.com/webhook\w*)/`+urlRest),
		newPhrase("api.telegram.org", `api\.telegram\.org/bot([\w:-]+)`),
	}
})

// phraseSecrets appends what the phrases find.
func phraseSecrets(spans []span, text string) []span {
	lower := strings.ToLower(text)
	for _, p := range phrases() {
		if !strings.Contains(lower, p.hint) {
			continue
		}
		for _, match := range p.pattern().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[2], match[3]
			if end-start >= 2 && isQuote(text[start]) {
				start++
				end--
			}
			spans = appendValue(spans, text, start, end)
		}
	}
	return spans
}
