package redact

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestMasking(t *testing.T) {
	for _, c := range []struct {
		mask     func(string) string
		in, want string
	}{
		{URL, "", ""},
		{URL, "http://h:1/v1", "http://h:1/v1"},
		{URL, "http://h/@team/v1", "http://h/@team/v1"},
		{URL, "https://me:p@ss@h/v1?key=k&bare", "https://REDACTED@h/v1?key=REDACTED&REDACTED"},
		{URL, "token@h:8000", "REDACTED@h:8000"},
		{URL, "http://me:un/escaped@h", "http://REDACTED@h"},
		{URL, "h?next=http://k", "h?next=REDACTED"},
		{Header, "X-Key: k", "X-Key: REDACTED"},
		{Header, "Bearer k:k", "REDACTED"},
		{Header, "X-Inferpace: tps=5", "X-Inferpace: tps=5"},
		{JSON, `{"max_tokens": 1, "b": "x"}`, `{"max_tokens": 1, "b": "x"}`},
		{JSON, `{"a":[{"api_key":"k"}],"seed":9007199254740993}`, `{"a":[{"api_key":"REDACTED"}],"seed":9007199254740993}`},
		{JSON, `{"eos_token": "</s>", "key": {"type": "string"}}`, `{"eos_token": "</s>", "key": {"type": "string"}}`},
		{JSON, `{"auth":{"a":"k"},"jwt":"k","u":"http://me:k@h"}`, `{"auth":{"a":"REDACTED"},"jwt":"REDACTED","u":"http://REDACTED@h"}`},
		{JSON, `{"api_key":"k"`, "REDACTED"},
	} {
		if got := c.mask(c.in); got != c.want {
			t.Errorf("%s became %s, want %s", c.in, got, c.want)
		}
	}
}

func TestSecretsInText(t *testing.T) {
	var s Secrets
	s.Add("abc")
	s.Add("long-secret")
	s.Add("long-secret/2")
	s.AddURL("http://h?version=1")
	const text = "key abc, in abcdef: long-secret%2F2 or long-secret/2, version 1"
	if got, want := s.Message(text), "key REDACTED, in abcdef: REDACTED or REDACTED, version 1"; got != want {
		t.Errorf("the message is %q, want %q", got, want)
	}
	if got := s.Prose(text); !strings.HasPrefix(got, "key abc,") || strings.Contains(got, "long") {
		t.Errorf("the prose is %q", got)
	}
}

func FuzzURL(f *testing.F) {
	f.Add("p@ss/?#", "q&=")
	f.Fuzz(func(t *testing.T, password, value string) {
		u := url.URL{Scheme: "http", User: url.UserPassword("me", password), Host: "h", RawQuery: url.Values{"k": {value}}.Encode()}
		if got := URL(u.String()); got != "http://REDACTED@h?k=REDACTED" {
			t.Errorf("%s became %s", &u, got)
		}
		var s Secrets
		s.AddURL(password + value)
		s.AddHeader("Token", value)
		s.Message(password)
	})
}

func TestAFragmentIsMasked(t *testing.T) {
	for _, raw := range []string{"http://h/m#hunter2", "http://h/m?a=b#hunter2", "http://h/m#a?hunter2"} {
		if masked := URL(raw); strings.Contains(masked, "hunter2") {
			t.Errorf("%s is shown as %s", raw, masked)
		}
	}
}

func TestAStreamHidesASecretInAnyPieces(t *testing.T) {
	var s Secrets
	s.Add("open sesame/é")
	const text = `say open sesame/é, or open sesame\/\u00e9`
	for size := 1; size < len(text); size++ {
		stream, shown := s.Stream(), ""
		for piece := range slices.Chunk([]rune(text), size) {
			shown += stream.Next(string(piece))
		}
		if shown += stream.Rest(); shown != "say REDACTED, or REDACTED" {
			t.Errorf("in pieces of %d: %s", size, shown)
		}
	}
}
