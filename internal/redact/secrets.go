package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// distinctLength is the length from which a secret cannot be mistaken for an ordinary word.
const distinctLength = 8

// Secrets finds known secrets in text from elsewhere: a server may echo a key in an error.
// Add them all first; the rest is then safe for concurrent use. The zero value holds none.
type Secrets struct {
	distinct []string // longest first, so that no secret leaves part of another behind
	short    []*regexp.Regexp
}

// Add notes a credential, in each spelling that a server might echo.
func (s *Secrets) Add(secret string) {
	if secret == "" {
		return
	}
	if len(secret) < distinctLength {
		s.short = append(s.short, regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(secret, ""))+`(\W|$)`))
		return
	}
	quoted, _ := json.Marshal(secret) // a string can always be encoded
	s.distinct = append(s.distinct, secret, url.QueryEscape(secret), string(quoted[1:len(quoted)-1]))
	slices.SortFunc(s.distinct, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	s.distinct = slices.Compact(s.distinct)
}

// AddURL notes what URL would mask.
func (s *Secrets) AddURL(raw string) {
	_, parts := splitURL(raw)
	for _, part := range parts {
		s.addIfDistinct(part)
		if plain, err := url.QueryUnescape(part); err == nil {
			s.addIfDistinct(plain)
		}
	}
	if parsed, err := url.Parse(raw); err == nil && parsed.User != nil {
		password, _ := parsed.User.Password()
		s.Add(password)
		s.Add(base64.StdEncoding.EncodeToString([]byte(parsed.User.Username() + ":" + password)))
	}
}

// AddHeader notes what Header would mask.
func (s *Secrets) AddHeader(name, value string) {
	switch {
	case isSecretName(name):
		s.Add(value)
		if _, credential, ok := strings.Cut(value, " "); ok { // as in "Bearer KEY"
			s.Add(credential)
		}
	case !publicHeader.MatchString(name):
		s.addIfDistinct(value)
	}
}

// AddJSON notes what JSON would mask.
func (s *Secrets) AddJSON(text string) {
	_, parts := splitJSON(text)
	for _, part := range parts {
		s.Add(part)
	}
}

// addIfDistinct is for values that are only perhaps secret: masking each "1" or "true" would garble every message.
func (s *Secrets) addIfDistinct(value string) {
	if len(value) >= distinctLength {
		s.Add(value)
	}
}

// Message masks every secret in a message. A short one is masked where it stands as a word.
func (s *Secrets) Message(text string) string {
	text = s.Prose(text)
	for _, word := range s.short {
		text = word.ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	return text
}

// Prose masks the secrets in a model's text, except those so short that it may use them as words.
func (s *Secrets) Prose(text string) string {
	for _, secret := range s.distinct {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	return text
}
