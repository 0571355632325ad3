package redact

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// heredocPatterns are compiled at first use, like the phrases.
var heredocPatterns = sync.OnceValue(func() (p struct{ opener, file, setting, reader *regexp.Regexp }) {
	p.opener = regexp.MustCompile(`(?:^|[^<])<<-?[ \t]*['"\\]?([A-Za-z_]\w*)['"]?[^\r\n]*[\r\n]`)
	p.file = regexp.MustCompile(`(?:>|\btee(?: -a)? )\s*['"]?([^\s'"<>|;&]+)`)
	p.setting = regexp.MustCompile(`^\s*(?:export |- )?['"]?([A-Za-z_][\w.-]*)['"]?(\s*=\s*|:\s+|\s+)`)
	p.reader = newPhrase("", readsSecret).pattern()
	return p
})

// heredocSecrets appends the secrets in here-documents. Their lines are a file's, so a value runs to the end of its line.
func heredocSecrets(spans []span, text string) []span {
	for at := 0; strings.Contains(text[at:], "<<"); {
		match := heredocPatterns().opener.FindStringSubmatchIndex(text[at:])
		if match == nil {
			break
		}
		word := text[at+match[2] : at+match[3]]
		command := text[strings.LastIndexAny(text[:at+match[2]], "\r\n")+1 : at+match[1]]
		allSecret := feedsSecrets(command)
		for at += match[1]; at < len(text); at++ {
			start := at
			at = run(text, at, func(c byte) bool { return c != '\n' && c != '\r' })
			if strings.Trim(text[start:at], " \t'\")") == word {
				break
			}
			spans = lineSecret(spans, text[:at], start, allSecret)
		}
		at = min(at, len(text))
	}
	return spans
}

// feedsSecrets reports whether a command puts its input into a file of secrets, or reads a secret from it.
func feedsSecrets(command string) bool {
	for _, match := range heredocPatterns().file.FindAllStringSubmatch(command, -1) {
		name := path.Base(match[1])
		switch extension := path.Ext(name); extension {
		case ".env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pem":
			return true
		case "", name, ".key", ".txt", ".json", ".yaml", ".yml", ".toml", ".ini", ".conf":
			if secretName(name) {
				return true
			}
		}
		if strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, "id_") {
			return true
		}
	}
	// Only the first line that sudo reads is its password, which a phrase finds. The rest are commands.
	reader := heredocPatterns().reader.FindString(command)
	return reader != "" && !strings.HasPrefix(reader, "sudo")
}

// lineSecret appends the secret in the line from start to the end of text.
func lineSecret(spans []span, text string, start int, allSecret bool) []span {
	line := strings.TrimRight(text[start:], " \t")
	end := start + len(line)
	match := heredocPatterns().setting.FindStringSubmatch(line)
	assigns := match != nil && strings.ContainsAny(match[2], "=:")
	value := run(text, start, isBlank)
	switch {
	case assigns && (allSecret || secretName(match[1])), match != nil && match[1] == "password":
		value = start + len(match[0])
	case !allSecret, strings.HasPrefix(text[value:], "#"):
		return spans
	}
	// The other rules judge a command, a port, and what is quoted or is code.
	rest := text[min(value, end):end]
	port := assigns && isNumber(rest) && len(rest) <= 5
	if rest == "" || port || strings.Contains(rest, "$(") || !allSecret && strings.ContainsAny(rest, `'"([{;&|`) {
		return spans
	}
	return appendValue(spans, text, value, end)
}
