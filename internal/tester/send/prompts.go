package send

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/workload"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/prose"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

// The built-in prompts. OpenAI refuses JSON mode unless the prompt names JSON.
const (
	plainPrompt  = "Explain, step by step, how a language model turns a prompt into a reply."
	jsonPrompt   = "Give the name, the country and three sights of a large city, as a JSON object."
	imagePrompt  = "Describe what you see in one short sentence."
	prefixPrompt = "A server reads the whole prompt before it writes a word. "
)

// prompts makes the batch.
func (o Options) prompts(stdin io.Reader, tok *tokenizer.Tokenizer, seed uint64) ([]prompt.Prompt, error) {
	images, err := o.images()
	if err != nil {
		return nil, err
	}
	text, err := o.text(stdin, tok, seed)
	if err != nil {
		return nil, err
	}
	size := len(text)
	for _, image := range images {
		size += len(image.Data)
	}
	if size > maxBatchBytes/o.BatchSize {
		return nil, settings.Invalid("batch_size", "makes a batch of over %d MiB: send fewer or smaller prompts", maxBatchBytes>>20)
	}
	one := func(text string) prompt.Prompt {
		return prompt.Prompt{
			Messages: []prompt.Message{{Role: "user", Content: text}}, Images: images,
			InputTokens: len(tok.Encode(text)), OutputTokens: o.limit(),
		}
	}
	if !o.DifferentPrompts {
		return slices.Repeat([]prompt.Prompt{one(text)}, o.BatchSize), nil
	}
	batch := make([]prompt.Prompt, o.BatchSize)
	for i := range batch {
		numbered := fmt.Sprintf("%d. %s", i+1, text)
		if o.InputTokens != nil {
			numbered, err = synthetic(tok, *o.InputTokens, seed, i)
			if err != nil {
				return nil, err
			}
		} else if o.PromptSize != nil {
			numbered = repeatTo(numbered, *o.PromptSize)
		}
		batch[i] = one(numbered)
	}
	return batch, nil
}

func (o Options) text(stdin io.Reader, tok *tokenizer.Tokenizer, seed uint64) (string, error) {
	switch {
	case o.Prompt == "-":
		return readPrompt("prompt", "standard input", stdin)
	case o.PromptFile == "-":
		return readPrompt("prompt_file", "standard input", stdin)
	case o.PromptFile != "":
		file, err := os.Open(o.PromptFile)
		if err != nil {
			return "", settings.Invalid("prompt_file", "cannot be read: %w", err)
		}
		defer file.Close()
		return readPrompt("prompt_file", "the file", file)
	case o.Prompt != "":
		return o.Prompt, nil
	case o.PromptSize != nil:
		return repeatTo(cmp.Or(o.PromptPrefix, prefixPrompt), *o.PromptSize), nil
	case o.InputTokens != nil:
		return synthetic(tok, *o.InputTokens, seed, 0)
	case o.JSON:
		return jsonPrompt, nil
	case o.Images > 0 || len(o.Image) > 0:
		return imagePrompt, nil
	}
	return plainPrompt, nil
}

// readPrompt takes text as editors and shells save it: with a byte-order mark, as UTF-16, and with a last line break.
func readPrompt(key, source string, from io.Reader) (string, error) {
	decoded := transform.NewReader(from, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, maxPromptSize+1))
	text := strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r")
	switch {
	case err != nil:
		return "", settings.Invalid(key, "cannot be read: %w", err)
	case len(data) > maxPromptSize:
		return "", settings.Invalid(key, "holds more than %d MiB", maxPromptSize>>20)
	case !utf8.ValidString(text):
		return "", settings.Invalid(key, "is not text: save it as UTF-8")
	case strings.TrimSpace(text) == "":
		return "", settings.Invalid(key, "gave an empty prompt: %s holds no text", source)
	}
	return text, nil
}

// repeatTo repeats or cuts text to a number of characters.
func repeatTo(text string, size int) string {
	runes := []rune(text)
	return strings.Repeat(text, size/len(runes)) + string(runes[:size%len(runes)])
}

func synthetic(tok *tokenizer.Tokenizer, tokens int, seed uint64, index int) (string, error) {
	writer, err := prose.New(tok)
	if err != nil {
		return "", err
	}
	return tok.Decode(writer.AppendDistinct(nil, random.Rand(seed, "send", uint64(index)), tokens)), nil
}

func (o Options) images() ([]prompt.Image, error) {
	var images []prompt.Image
	for _, source := range o.Image {
		image, err := workload.LoadImage(source)
		if err != nil {
			return nil, settings.Invalid("image", "%w", err)
		}
		images = append(images, image)
	}
	if o.Images > 0 {
		images = append(images, slices.Repeat([]prompt.Image{workload.SampleImage()}, o.Images)...)
	}
	return images, nil
}
