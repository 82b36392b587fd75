package prose_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/prose"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

func load(t testing.TB, name string) (*tokenizer.Tokenizer, *prose.Writer) {
	t.Helper()
	tok, err := tokenizer.Load(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	writer, err := prose.New(tok)
	if err != nil {
		t.Fatal(err)
	}
	return tok, writer
}

func TestTextHasTheExactLengthAndEncodesBack(t *testing.T) {
	// interop/test_tokenizers.py sets the variable to a folder of published tokenizers.
	names, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("TOKENIZER_CASES"), "../../../testdata/tokenizers"), "*.json"))
	for _, name := range append(names, "") {
		tok, writer := load(t, name)
		for n := range 120 {
			r := random.Rand(1, "test", uint64(n))
			plain := writer.Append(nil, r, n)
			joined := writer.AppendDistinct(writer.AppendDistinct(nil, r, n/3), r, n-n/3)
			for _, ids := range [][]int{plain, joined} {
				if text := tok.Decode(ids); len(ids) != n || !slices.Equal(tok.Encode(text), ids) {
					t.Fatalf("%s: %d tokens asked for, %d written, %d read back: %q", tok.Name(), n, len(ids), len(tok.Encode(text)), text)
				}
			}
		}
	}
}

func TestTextIsWholeSentences(t *testing.T) {
	tok, writer := load(t, "")
	for n := 3; n < 100; n++ {
		text := tok.Decode(writer.Append(nil, random.Rand(1, "test", uint64(n)), n))
		if text[0] < 'A' || text[0] > 'Z' || !strings.HasSuffix(text, ".") {
			t.Errorf("%d tokens: %q", n, text)
		}
	}
}

func TestDistinctTextsPartWaysEarly(t *testing.T) {
	_, writer := load(t, "")
	seen := map[[6]int]bool{}
	for i := range uint64(100_000) {
		start := [6]int(writer.AppendDistinct(nil, random.Rand(1, "test", i), 6))
		if seen[start] {
			t.Fatalf("text %d starts like an earlier one", i)
		}
		seen[start] = true
	}
}

func BenchmarkAppend1000(b *testing.B) {
	_, writer := load(b, "")
	r, ids := random.Rand(1, "test", 0), make([]int, 0, 1000)
	for b.Loop() {
		writer.Append(ids, r, 1000)
	}
}
