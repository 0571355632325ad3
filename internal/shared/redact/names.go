package redact

import "strings"

// maxName is how much of a name's end is judged.
const maxName = 128

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isAlnum(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '-' || c == '.' }

// run returns the offset of the first byte from i that is not in the class.
func run(text string, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

func isName(text string) bool   { return text != "" && run(text, 0, isNameByte) == len(text) }
func isNumber(text string) bool { return text != "" && run(text, 0, isDigit) == len(text) }

func isProxy(name string) bool {
	const suffix = "proxy"
	return len(name) >= len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix)
}

// secretName reports whether a variable, flag or key looks as if its value were a secret.
func secretName(name string) bool {
	if name == "PWD" {
		return false
	}
	name = name[max(0, len(name)-maxName):]
	var lower [maxName]byte
	for i := range len(name) {
		lower[i] = name[i] | 0x20 // only letters are read back
	}
	folded := string(lower[:len(name)])
	var secret, counts bool
	var part, previous string
	for i := 0; i < len(name); {
		if !isUpper(name[i]) && !isLower(name[i]) {
			i++
			continue
		}
		// A part ends at a separator or a digit, and where camelCase starts the next.
		end := run(name, run(name, i, isUpper), isLower)
		previous = part
		part = folded[i:end]
		i = end
		switch part {
		case "max", "min", "num", "budget", "input", "output":
			counts = true
		case "tokens":
			secret = secret || !counts
		case "keys":
			secret = secret || previous == "api" || previous == "access" || previous == "private"
		case "key":
			secret = secret || !publicKind(previous)
		case "url", "uri":
			// A webhook's address is its secret; that of a token service is not.
			secret = secret && previous != "token" && previous != "auth" && previous != "oauth"
		default:
			secret = secret || secretPart(part)
		}
	}
	return secret && !describes(part)
}

func secretPart(part string) bool {
	switch part {
	case "pw", "pwd", "auth", "oauth", "pat", "dsn", "jwt", "otp", "pin", "sig", "signature", "creds", "headers", "psk":
		return true
	case "bypass", "compass", "monkey", "hotkey", "turkey", "tokenizer", "tokenizers", "pubkey", "hostkey", "signingkey", "secretary", "secretsmanager":
		return false
	}
	for _, stem := range [...]string{"passw", "passphrase", "passcode", "secret", "token", "credential", "apikey", "authorization", "cookie", "bearer", "webhook"} {
		if len(part) >= len(stem) && strings.Contains(part, stem) {
			return true
		}
	}
	return strings.HasSuffix(part, "key") || strings.HasSuffix(part, "pass")
}

// publicKind reports whether the word before "key" makes it one that is no secret.
func publicKind(word string) bool {
	switch word {
	case "public", "pub", "host", "foreign", "primary", "sort", "partition", "cache", "idempotency", "routing", "object", "project", "detach":
		return true
	}
	return false
}

// describes reports whether a name's last part makes it tell about a secret, as in TOKEN_FILE.
func describes(last string) bool {
	switch last {
	case "file", "path", "dir", "sock", "helper", "stdin", "type", "mode", "name", "table", "ttl", "ms", "limit", "count", "askpass",
		"checking", "authentication", "authentications", "algorithms", "alias", "prompts", "provider", "method", "enabled", "length", "size",
		"expiry", "timeout", "user", "username", "host", "port", "endpoint", "domain", "region", "scope", "format", "command", "arn":
		return true
	}
	return false
}

// tokenShape is a prefix that an issuer puts on its secrets, and the least that follows it.
type tokenShape struct {
	prefix string
	least  int
}

var tokenShapes = [...]tokenShape{
	{"sk-ant-", 4}, {"sk-proj-", 4}, {"sk-", 20},
	{"sk_live_", 8}, {"sk_test_", 8}, {"rk_live_", 8}, {"whsec_", 16},
	{"ghp_", 8}, {"gho_", 8}, {"ghu_", 8}, {"ghs_", 8}, {"ghr_", 8}, {"github_pat_", 8}, {"glpat-", 8},
	{"xoxb-", 8}, {"xoxp-", 8}, {"xoxa-", 8}, {"xoxr-", 8}, {"xoxs-", 8}, {"xapp-", 8},
	{"AKIA", 16}, {"ASIA", 16}, {"ABSK", 32}, {"AIza", 30}, {"ya29.", 16},
	{"npm_", 36}, {"pypi-", 32}, {"hf_", 30}, {"gsk_", 32}, {"xai-", 32},
	{"dop_v1_", 16}, {"dckr_pat_", 16}, {"hvs.", 20}, {"tskey-", 16}, {"AGE-SECRET-KEY-", 16},
	{"SG.", 40}, {"shpat_", 16}, {"lin_api_", 16}, {"sntrys_", 16}, {"glsa_", 16}, {"glrt-", 16}, {"GOCSPX-", 16}, {"sbp_", 32},
	{"r8_", 32}, {"pplx-", 32}, {"nvapi-", 32}, {"figd_", 16}, {"ATATT", 32}, {"PMAK-", 32}, {"dp.st.", 16}, {"ntn_", 32},
	{"eyJ", 24}, // a JSON Web Token
}

// tokenLength returns the length of the well-known token that text starts with, or 0.
func tokenLength(text string) int {
	// Most words end here: a prefix has a separator in it, or starts with one of two letters.
	if i := run(text, 0, isAlnum); text[0] != 'A' && text[0] != 'e' && (i == len(text) || !isNameByte(text[i])) {
		return 0
	}
	for i := range tokenShapes {
		shape := &tokenShapes[i]
		if shape.prefix[0] != text[0] || !strings.HasPrefix(text, shape.prefix) {
			continue
		}
		class := isNameByte
		if shape.prefix == "ABSK" {
			class = func(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
		}
		end := run(text, len(shape.prefix), class)
		// Lower-case words with separators between them are a name, such as a branch's.
		rest := text[len(shape.prefix):end]
		words := shape.least >= 20 && strings.ContainsAny(rest, "-_") && run(rest, 0, func(c byte) bool { return isLower(c) || !isAlnum(c) }) == len(rest)
		if len(rest) >= shape.least && !words {
			return end
		}
	}
	return 0
}
