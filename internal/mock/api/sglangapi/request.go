package sglangapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/handover"
	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/mockserver/config"
)

// longestRID bounds an id, which every event repeats.
const longestRID = 1024

// request is the body of /generate. Like SGLang, it ignores top-level keys that it does not know.
type request struct {
	handover.Fields
	Text     each[string]         `json:"text"`
	InputIDs each[[]int]          `json:"input_ids"`
	Embeds   json.RawMessage      `json:"input_embeds"`
	Images   json.RawMessage      `json:"image_data"`
	Sounds   json.RawMessage      `json:"audio_data"`
	Videos   json.RawMessage      `json:"video_data"`
	Sampling each[samplingParams] `json:"sampling_params"`
	Stream   bool                 `json:"stream"`
	RID      each[string]         `json:"rid"`
	LoRA     each[string]         `json:"lora_path"`
	ExtraKey each[string]         `json:"extra_key"`

	ReturnLogprob   each[bool]  `json:"return_logprob"`
	LogprobStart    each[*int]  `json:"logprob_start_len"`
	TopLogprobs     each[int]   `json:"top_logprobs_num"`
	LogprobIDs      each[[]int] `json:"token_ids_logprob"`
	TextWithLogprob bool        `json:"return_text_in_logprobs"`

	// isList says that the reply is a list, and its events have an index.
	isList bool
}

// each is a field that holds one value for all the prompts of a batch, or a list with one for each.
type each[T any] struct {
	values []T
	isList bool
}

func (e *each[T]) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var one T
	err := json.Unmarshal(data, &one)
	if err == nil {
		*e = each[T]{values: []T{one}}
	} else if data[0] == '[' {
		*e = each[T]{isList: true}
		err = json.Unmarshal(data, &e.values)
	}
	return err
}

// of gives the zero value for a field that was left out.
func (e each[T]) of(prompt int) (value T) {
	if !e.isList {
		prompt = 0
	}
	if prompt < len(e.values) {
		return e.values[prompt]
	}
	return value
}

func (e each[T]) fits(name string, prompts int) error {
	if e.isList && len(e.values) != prompts {
		return invalid("The length of %s should be equal to the batch size.", name)
	}
	return nil
}

func parseRequest(body []byte, limits config.Limits) (*request, error) {
	if err := checkBatch(body, max(limits.MaxChoices, limits.MaxImages)); err != nil {
		return nil, err
	}
	var req request
	err := json.Unmarshal(body, &req)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, malformed("Invalid type for %s: got %s.", cmp.Or(mismatch.Field, "the body"), mismatch.Value)
	} else if err != nil {
		return nil, malformed("%v", err)
	}
	return &req, nil
}

// checkBatch refuses a huge batch before it takes any memory.
func checkBatch(body []byte, longestBatch int) error {
	for key, value := range gjson.ParseBytes(body).ForEach {
		// An item of a batch is a list, where one prompt is a list of numbers or of vectors.
		isBatch := value.IsArray()
		switch strings.ToLower(key.Str) {
		case "input_ids":
			isBatch = value.Get("0").IsArray()
		case "input_embeds":
			isBatch = value.Get("0.0").IsArray()
		}
		if isBatch && value.Get("#").Int() > int64(longestBatch) {
			return invalid("The list in %.40s is longer than the limit of %d (--max-choices).", key.Str, longestBatch)
		}
	}
	return nil
}

// generation checks the request's values, and puts it in no API's format.
func (r *request) generation() (generate.Request, error) {
	prompts, err := r.prompts()
	if err != nil {
		return generate.Request{}, err
	}
	count := len(prompts)
	if err := cmp.Or(
		r.Sampling.fits("sampling_params", count), r.RID.fits("rid", count), r.LoRA.fits("lora_path", count),
		r.ExtraKey.fits("extra_key", count), r.ReturnLogprob.fits("return_logprob", count),
		r.addMedia(prompts, "image_data", r.Images), r.addMedia(prompts, "audio_data", r.Sounds), r.addMedia(prompts, "video_data", r.Videos),
	); err != nil {
		return generate.Request{}, err
	}
	n := r.Sampling.of(0).choices()
	for i := range prompts {
		params := r.Sampling.of(i)
		if params.choices() != n {
			return generate.Request{}, invalid("The parallel_sample_num should be the same for all samples in sample params.")
		}
		if len(r.RID.of(i)) > longestRID {
			return generate.Request{}, invalid("The rid is longer than %d bytes.", longestRID)
		}
		prompts[i].Reply, err = params.spec()
		if err != nil {
			return generate.Request{}, err
		}
		// The default limit is the server's own, and so gives way to the context.
		prompts[i].ShrinkToFit, prompts[i].CacheSalt = !params.MaxNewTokens.given, r.ExtraKey.of(i)
		prompts[i].StreamInterval = params.StreamInterval
	}
	r.isList = r.isList || n > 1
	r.Params = nil // they are vLLM's, and this API's reply has no place for them
	ticket, err := r.Ticket()
	if err != nil {
		return generate.Request{}, invalid("%v.", err)
	}
	return generate.Request{
		Ticket: ticket,
		Model:  r.LoRA.of(0), Prompts: prompts, N: n, Streamed: r.Stream, WantsPromptIDs: slices.Contains(r.ReturnLogprob.values, true),
	}, nil
}

func (r *request) prompts() (prompts []generate.Prompt, err error) {
	switch embeds := gjson.ParseBytes(r.Embeds); {
	case embeds.IsArray():
		batch := []gjson.Result{embeds}
		r.isList = embeds.Get("0.0").IsArray()
		if r.isList {
			batch = embeds.Array()
		}
		for _, vectors := range batch {
			prompts = append(prompts, generate.Prompt{IDs: make([]int, vectors.Get("#").Int()), Said: "embeddings"})
		}
	case len(r.InputIDs.values) > 0:
		r.isList = r.InputIDs.isList
		for _, ids := range r.InputIDs.values {
			// A client's ids can be another model's, so only those that no model has are refused.
			if len(ids) == 0 || slices.Min(ids) < 0 {
				return nil, invalid("input_ids cannot be empty, or hold an id below 0.")
			}
			prompts = append(prompts, generate.Prompt{IDs: ids})
		}
	default:
		r.isList = r.Text.isList
		for _, text := range r.Text.values {
			prompts = append(prompts, generate.Prompt{Text: text})
		}
	}
	if len(prompts) == 0 {
		return nil, invalid("Either text, input_ids or input_embeds should be provided.")
	}
	return prompts, nil
}

// addMedia hashes images or sounds, and never fetches one. In a batch, a list has an item, or a list, for each prompt.
func (r *request) addMedia(prompts []generate.Prompt, name string, raw json.RawMessage) error {
	media := gjson.ParseBytes(raw)
	items := media.Array()
	shared := !r.isList || !media.IsArray() || len(items) == 0
	if !shared && len(items) != len(prompts) {
		return invalid("The length of %s should be equal to the batch size.", name)
	}
	hashes := hashMedia(nil, media)
	for i := range prompts {
		if !shared {
			hashes = hashMedia(nil, items[i])
		}
		prompts[i].Media = append(prompts[i].Media, hashes...)
	}
	return nil
}

func hashMedia(hashes []uint64, media gjson.Result) []uint64 {
	switch {
	case media.IsArray():
		for _, item := range media.ForEach {
			hashes = hashMedia(hashes, item)
		}
	case media.Type != gjson.Null:
		hashes = append(hashes, random.Hash(cmp.Or(media.Str, media.Get("url").Str, media.Raw)))
	}
	return hashes
}
