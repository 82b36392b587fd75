package tokenizer

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestNestedClassesSplitAsTheyMeanOrAreRefused(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{kimiPattern, "Hello wORld's 中文abc && [x]", "Hello| w|ORld's| |中文|abc| &&| [|x|]"},
		{`[a-z&&[aeiou]]+`, "beat&", "b|ea|t&"},
		{` ?[^(\s|[.,])]+`, "a, bc.", "a|,| bc|."},
		{`[\[&\]]`, "a[&", "a|[|&"},
		{`[a-z&&b]`, "", "refused"},
		{`[^a&&[b]]`, "", "refused"},
		{`[[:alpha:]]`, "", "refused"},
		{`[a[^b]]`, "", "refused"},
		{`[a[b[c]]]`, "", "refused"},
	} {
		pieces := []string{"refused"}
		if split, err := byExpression(c.pattern, false, false); err == nil {
			pieces = nil
			split(c.text, true, func(piece string) { pieces = append(pieces, piece) })
		}
		if got := strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), "|"); got != c.want {
			t.Errorf("%s gives %q, want %q", c.pattern, got, c.want)
		}
	}
}

func TestOnlyAKnownTiktokenVocabularyIsRead(t *testing.T) {
	var file strings.Builder
	for id := range kimiSize {
		token := []byte{byte(id)}
		if id > 255 {
			token = fmt.Append(nil, id-246) // 10, 11, and so on
		}
		fmt.Fprintln(&file, base64.StdEncoding.EncodeToString(token), id)
	}
	tok, err := parseTiktoken([]byte(file.String()))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := tok.Encode("a12345"), []int{'a', 123 + 246, 45 + 246}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := parseTiktoken([]byte("IQ== 0\n")); err == nil {
		t.Error("a vocabulary with an unknown pattern was read")
	}
}
