package tokenizer_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

const fixtures = "../../../testdata/tokenizers/"

func load(t testing.TB, name string) *tokenizer.Tokenizer {
	t.Helper()
	tok, err := tokenizer.Load(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

// The cases come from interop/tokenizer_cases.py, and interop/test_tokenizers.py points this test at many more.
func TestAgreesWithHuggingFace(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("TOKENIZER_CASES"), fixtures), "*.cases.jsonl"))
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			tok := load(t, strings.TrimSuffix(path, ".cases.jsonl")+".json")
			cases, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(string(cases)) {
				var want struct {
					Text, Decoded string
					IDs           []int
				}
				if err := json.Unmarshal([]byte(line), &want); err != nil {
					t.Fatal(err)
				}
				if ids := tok.Encode(want.Text); !slices.Equal(ids, want.IDs) {
					t.Fatalf("%q\n got %v\nwant %v", want.Text, ids, want.IDs)
				}
				if text := tok.Decode(want.IDs); text != want.Decoded {
					t.Fatalf("decoded %q, want %q", text, want.Decoded)
				}
			}
		})
	}
}

// The library drops DEL, and cuts white space between line breaks. The llama3 cases cover both, by the same pattern.
var libraryFaults = regexp.MustCompile(`\x7f|[\r\n][\s\v\x{85}\pZ]+[\r\n]`)

func agreeWithTiktoken(t *testing.T, tok *tokenizer.Tokenizer, library *codec.Codec, text string) {
	t.Helper()
	if libraryFaults.MatchString(text) {
		return
	}
	want, _, err := library.Encode(text)
	if got := tok.Encode(text); err != nil || !slices.EqualFunc(got, want, func(a int, b uint) bool { return uint(a) == b }) {
		t.Errorf("%q\n got %v\nwant %v, %v", text, got, want, err)
	}
}

func TestBuiltinAgreesWithTiktokenFromManyGoroutines(t *testing.T) {
	tok, library := load(t, ""), codec.NewCl100kBase()
	pieces := strings.Split("a|the|Word|'s|'LL|'|ſ| | |  |\n|\r\n|\t|\u00a0|1|2345|½|.|!?|é|e\u0301|猫|👩‍👧|<", "|")
	var group sync.WaitGroup
	for worker := range uint64(4) {
		group.Go(func() {
			r := random.Rand(1, "texts", worker)
			for range 1000 {
				var text strings.Builder
				for range r.IntN(12) {
					text.WriteString(pieces[r.IntN(len(pieces))])
				}
				agreeWithTiktoken(t, tok, library, text.String())
			}
		})
	}
	group.Wait()
}

// A quadratic merge would take hours here.
func TestOneEnormousWord(t *testing.T) {
	for _, name := range []string{"", fixtures + "llama2.json", fixtures + "regex.json"} {
		tok := load(t, name)
		for _, unit := range []string{"a", " ", "\n ", "<"} {
			text := strings.Repeat(unit, 30_000)
			if tok.Decode(tok.Encode(text)) != text {
				t.Errorf("%s loses a run of %q", tok.Name(), unit)
			}
		}
	}
}

func streamed(t *testing.T, tok *tokenizer.Tokenizer, ids []int) string {
	t.Helper()
	decoder := tok.NewDecoder()
	var text strings.Builder
	for _, id := range ids {
		part := decoder.Add(id)
		if !utf8.ValidString(part) {
			t.Fatalf("%q splits a character", part)
		}
		text.WriteString(part)
	}
	return text.String() + decoder.Flush()
}

func TestDecoderNeverSplitsACharacter(t *testing.T) {
	for _, name := range []string{"", fixtures + "gpt2.json", fixtures + "llama2.json"} {
		tok := load(t, name)
		const text = "é猫 👩‍👧 𝄞 ok"
		if got := streamed(t, tok, tok.Encode(text)); got != text {
			t.Errorf("%s: got %q", tok.Name(), got)
		}
		r := random.Rand(1, "ids", 0)
		for range 2000 {
			ids := []int{r.IntN(700) - 1, r.IntN(700), r.IntN(700), r.IntN(700), tok.Size(), r.IntN(700)}
			if got, want := streamed(t, tok, ids), tok.Decode(ids); got != want {
				t.Fatalf("%s: %v streams as %q, and decodes as %q", tok.Name(), ids, got, want)
			}
		}
	}
}

func TestRefusesWhatItCannotCountExactly(t *testing.T) {
	const model = `"model":{"vocab":{"a":0},"merges":[]}`
	for file, want := range map[string]string{
		"version https://git-lfs.github.com/spec/v1":            "is not JSON",
		`{"model_max_length":8}`:                                "has no BPE vocabulary",
		`{"model":{"type":"Unigram"}}`:                          `model "Unigram" is not supported`,
		`{"model":{"vocab":{"a":0},"merges":["a a"]}}`:          "not in the vocabulary",
		`{"model":{"vocab":{"a":1e12},"merges":[]}}`:            "the id of token",
		`{"model":{"vocab":{"a":0},"merges":[],"dropout":0.1}}`: `"dropout"`,
		`{` + model + `,"normalizer":{"type":"Precompiled"}}`:   `normalizer "Precompiled"`,
		`{` + model + `,"pre_tokenizer":{"type":"Whitespace"}}`: `pre-tokenizer "Whitespace"`,
		`{` + model + `,"decoder":{"type":"WordPiece"}}`:        `decoder "WordPiece"`,
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, "tokenizer.json"), []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := tokenizer.Load(t.Context(), folder)
		if _, invalid := errors.AsType[*settings.InvalidError](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func FuzzBuiltin(f *testing.F) {
	tok, library := load(f, ""), codec.NewCl100kBase()
	f.Add("It's 12345  é猫\r\n\xff")
	f.Add("\x7f")
	f.Fuzz(func(t *testing.T, text string) {
		var raw []byte
		for _, id := range tok.Encode(text) {
			raw = append(raw, tok.Bytes(id)...)
		}
		if string(raw) != text {
			t.Errorf("%q came back as %q", text, raw)
		}
		if utf8.ValidString(text) {
			agreeWithTiktoken(t, tok, library, text)
		}
	})
}

func FuzzFile(f *testing.F) {
	const model = `{"model":{"vocab":{"a":0,"▁":1,"▁a":2,"<0x62>":3},"merges":["▁ a"],"byte_fallback":true,"unk_token":"a"},`
	f.Add(model+`"pre_tokenizer":{"type":"Metaspace"},"decoder":{"type":"ByteFallback"}}`, "a b")
	f.Add(model+`"pre_tokenizer":{"type":"ByteLevel"},"added_tokens":[{"id":4,"content":"<s>","lstrip":true,"rstrip":true}]}`, "a <s> b")
	f.Add(model+`"pre_tokenizer":{"type":"Split","behavior":"Isolated","pattern":{"Regex":"a+"}},"normalizer":{"type":"NFC"}}`, "é\xffa")
	path := filepath.Join(f.TempDir(), "tokenizer.json")
	f.Fuzz(func(t *testing.T, file, text string) {
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if tok, err := tokenizer.Load(t.Context(), path); err == nil {
			if ids := tok.Encode(text); streamed(t, tok, ids) != tok.Decode(ids) {
				t.Errorf("%v streams and decodes differently", ids)
			}
		}
	})
}

func BenchmarkLoadBuiltin(b *testing.B) {
	for b.Loop() {
		load(b, "")
	}
}

func BenchmarkEncode(b *testing.B) {
	tok := load(b, os.Getenv("TOKENIZER"))
	for name, text := range map[string]string{
		"128 tokens": strings.Repeat("The old teacher slowly opened another window. ", 16),
		"1 MB word":  strings.Repeat("a", 1<<20),
		"1 MB space": strings.Repeat(" ", 1<<20),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				tok.Encode(text)
			}
		})
	}
}
