package redact

import (
	"iter"
	"regexp"
	"slices"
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
	// In a sentence, what follows a secretWord is a secret only if it is quoted or has a digit.
	secretWord  = `\b(?:password|passphrase|token|secret|api.?key)`
	wordedValue = `("[^"\s]+"|'[^'\s]+'|[a-z]+\d[\w!@#$%^*+=/-]*)`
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
		newPhrase("password", `\b(?:user|role) \S+ (?:\w+ )*?password ("[^"]+")`),
		newPhrase("password for", `\bset password for \S+\s*=\s*('[^']+')`),
		newPhrase(" is ", secretWord+` is:? `+wordedValue),
		newPhrase(" to ", `\b(?:set|change|reset)…`+secretWord+` to `+wordedValue),
		newPhrase(" password ", `\b(?:user|username|login) \S+ (?:and|with) password ‹›`),
		newPhrase("**", secretWord+`(?::\*\*|\*\*:) ‹›`),
		newPhrase(" / ", `\b(?:login|credentials)(?: is| are|:) \S+ / ‹›`),
		newPhrase("cookie", `\bcookie is \w+=‹›`),
		newPhrase("curl", `\bcurl…\s(?-i:-b)\s*("[^"=]+=[^"]*"|'[^'=]+=[^']*'|\w+=[^\s;&|'"]+)`),
		newPhrase("curl", `\bcurl…\s(?:-[a-z]*u|--user)[\s=]*['"]?([\w-]{8,}):(?:['"\s]|$)`),
		newPhrase(" login ", `\b(?:cargo|wandb) login (\w[\w-]*)`),
		newPhrase("doctl", `\bdoctl…\s-t ‹›`),
		newPhrase("rabbitmqctl", `\b(?:add_user|change_password) \S+ ‹›`),
		newPhrase("mc alias", `\bmc alias set \S+ \S+ \S+ ‹›`),
		newPhrase("lftp", `\blftp…\s-u ['"]?[^\s,]+,([^\s'";&|]+)`),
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
		newPhrase("hook", `://[^\s'"]*/(?:web)?hooks?/((?:[\w-]+/)*?[a-z]*\d[\w-]{19,})`),
		newPhrase("ifttt", `/with/key/([\w-]+)`),
		newPhrase("api.telegram.org", `api\.telegram\.org/bot([\w:-]+)`),
	}
})

// namesOfThings are the places where a word such as "key" is followed by the name of something, and not by a secret.
var namesOfThings = sync.OnceValue(func() []phrase {
	return []phrase{
		newPhrase("sort", `\bsort…\s--key[\s=](\d[\w,.]{0,8})`),
		newPhrase("key", `(?:--key[\s=]|['"\s]key=)((?-i:[a-z]+[/:][a-z\d/:._-]+))`),
		newPhrase("aws ", `\baws (?:s3api|dynamodb)…\s--key ‹›`),
		newPhrase("-id", `\baws…\s--(?:secret|key)-id[\s=]‹›`),
		newPhrase("-id", `token-id[\s=](\d{1,6})`),
		newPhrase(",value=", `\b(?-i:Key=(\w+,Value=[\w-]*))`),
		newPhrase("gcloud secrets", `\bgcloud secrets…\s--secret[\s=]‹›`),
		newPhrase("--secret", `--secret[\s=](id=[\w-]+,(?:src|source|env)=[^\s;&|'"]+)`),
		newPhrase("taint", `\bkubectl taint…\s\w+=(\w+:\w+)`),
		newPhrase("key={", `\skey=(\{[\w.]+\})`),
	}
})

// findPhrases yields the place of each phrase's first group in text, without its quotes.
func findPhrases(phrases []phrase, text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		lower := strings.ToLower(text)
		for _, p := range phrases {
			if !strings.Contains(lower, p.hint) {
				continue
			}
			for _, match := range p.pattern().FindAllStringSubmatchIndex(text, -1) {
				start, end := match[2], match[3]
				if end-start >= 2 && isQuote(text[start]) {
					start++
					end--
				}
				if !yield(start, end) {
					return
				}
			}
		}
	}
}

// phraseSecrets appends what the phrases find.
func phraseSecrets(spans []span, text string) []span {
	for start, end := range findPhrases(phrases(), text) {
		spans = appendValue(spans, text, start, end)
	}
	return spans
}

// spareNames drops each span that is exactly one of namesOfThings, unless a secret is inside that.
func (s *scanner) spareNames(spans []span, text string) []span {
	if len(spans) == 0 {
		return nil
	}
	names := map[span]bool{}
	for start, end := range findPhrases(namesOfThings(), text) {
		names[span{start: start, end: end}] = len(s.scan(text[start:end])) == 0
	}
	return slices.DeleteFunc(spans, func(found span) bool { return names[found] })
}
