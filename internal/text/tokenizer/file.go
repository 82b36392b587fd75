package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// pipeline encodes as Hugging Face's tokenizers library does: it takes out added tokens,
// normalises the rest, cuts it into words, and encodes each word.
type pipeline struct {
	// addedRaw is matched before normalising, and addedNormal after.
	addedRaw, addedNormal addedTokens
	normalizers           []func(string) string
	splitters             []splitter
	model                 *bpe
}

// parse reads a tokenizer.json. A part that it does not know is an error, never a wrong count.
func parse(data []byte) (*Tokenizer, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !json.Valid(data) {
		return nil, errors.New("is not JSON; give the model's tokenizer.json")
	}
	file := gjson.ParseBytes(data).Map()
	model := file["model"].Map()
	if err := checkModel(model); err != nil {
		return nil, err
	}
	p := &pipeline{model: &bpe{
		wholeWords: model["ignore_merges"].Bool(), byteFallback: model["byte_fallback"].Bool(),
		fuseUnknown: model["fuse_unk"].Bool(), unknown: none,
	}}
	if err := p.readNormalizers(file["normalizer"]); err != nil {
		return nil, err
	}
	if err := p.readSplitters(file["pre_tokenizer"]); err != nil {
		return nil, err
	}
	spelling, err := readSpelling(file["decoder"], p.model.byteLevel)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{encode: p.encode, stripSpace: spelling.stripSpace}
	ids, err := p.readVocabulary(t, model["vocab"], spelling)
	if err != nil {
		return nil, err
	}
	if id, ok := ids[model["unk_token"].String()]; ok && model["unk_token"].Type == gjson.String {
		p.model.unknown = id
	}
	if err := p.readMerges(model["merges"], ids); err != nil {
		return nil, err
	}
	if err := p.readAdded(t, file["added_tokens"], spelling); err != nil {
		return nil, err
	}
	return t, nil
}

func checkModel(model map[string]gjson.Result) error {
	if kind := model["type"].String(); kind != "" && kind != "BPE" {
		return unsupported("model", kind)
	}
	if !model["vocab"].IsObject() || !model["merges"].IsArray() {
		return errors.New("has no BPE vocabulary and merges; give the tokenizer.json of a BPE model")
	}
	for _, option := range []string{"continuing_subword_prefix", "end_of_word_suffix", "dropout"} {
		if value := model[option]; value.Str != "" || value.Num != 0 {
			return unsupported("BPE option", option)
		}
	}
	return nil
}

func unsupported(part, kind string) error {
	return fmt.Errorf("the %s %q is not supported; BPE tokenizers like those of GPT-2, Llama and Qwen are", part, kind)
}

// steps flattens a part of the file that is null, one step, or a Sequence with its steps under key.
func steps(part gjson.Result, key string) []gjson.Result {
	if part.Type == gjson.Null {
		return nil
	}
	if part.Get("type").Str != "Sequence" {
		return []gjson.Result{part}
	}
	var all []gjson.Result
	for _, step := range part.Get(key).Array() {
		all = append(all, steps(step, key)...)
	}
	return all
}

// readVocabulary returns the ids by their spelling in the file, which the merges use too.
func (p *pipeline) readVocabulary(t *Tokenizer, vocab gjson.Result, spelling spelling) (map[string]int32, error) {
	ids := map[string]int32{}
	p.model.ids = newIndex(0)
	for key, id := range vocab.ForEach {
		token := key.Str
		meaning, isBytes := spelling.meaning(token)
		if err := t.define(id, meaning); err != nil {
			return nil, err
		}
		ids[token] = int32(id.Int())
		if isBytes {
			p.model.ids.set(meaning, ids[token])
		} else if !p.model.byteLevel {
			p.model.ids.set(token, ids[token])
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("has an empty vocabulary")
	}
	p.model.indexBytes()
	return ids, nil
}

func (t *Tokenizer) define(id gjson.Result, meaning string) error {
	const maxID = 1 << 21
	if id.Type != gjson.Number || id.Num < 0 || id.Num > maxID {
		return fmt.Errorf("the id of token %q is not from 0 to %d", meaning, maxID)
	}
	if missing := int(id.Int()) + 1 - len(t.tokens); missing > 0 {
		t.tokens = append(t.tokens, make([]extent, missing)...)
	}
	t.tokens[id.Int()] = t.meanings.add(meaning)
	return nil
}

func (p *pipeline) readMerges(merges gjson.Result, ids map[string]int32) error {
	p.model.merges = make(map[[2]int32]merge, len(ids))
	for rank, pair := range merges.ForEach {
		left, right, _ := strings.Cut(pair.Str, " ")
		if pair.IsArray() {
			left, right = pair.Get("0").Str, pair.Get("1").Str
		}
		leftID, hasLeft := ids[left]
		rightID, hasRight := ids[right]
		id, hasBoth := ids[left+right]
		if !hasLeft || !hasRight || !hasBoth {
			return fmt.Errorf("the merge of %q and %q is not in the vocabulary", left, right)
		}
		p.model.merges[[2]int32{leftID, rightID}] = merge{rank: int32(rank.Int()), id: id}
	}
	return nil
}

func (p *pipeline) encode(ids []int, text string) []int {
	var scratch merger
	atStart := true
	added := func(id int) {
		ids = append(ids, id)
		atStart = false
	}
	next := func(word string) {
		ids = p.model.appendWord(ids, word, &scratch)
		atStart = false
	}
	// The splitters are chained from the last to the first, each handing its pieces to the next.
	for i := range p.splitters {
		split, then := p.splitters[len(p.splitters)-1-i], next
		next = func(piece string) {
			if piece != "" {
				split(piece, atStart, then)
			}
		}
	}
	p.addedRaw.split(text, added, func(plain string) { p.addedNormal.split(p.normalize(plain), added, next) })
	return ids
}
