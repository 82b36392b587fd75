package tritonclient

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/triton"
)

// enoughRepeats is how many events in a row must each extend the last to prove that a model accumulates.
const enoughRepeats = 8

// accumulateParameter, in a BLS model's config, makes each event repeat all the output before it.
const accumulateParameter = "accumulate_tokens"

// streamStyle says what a model's events hold.
type streamStyle uint8

const (
	unknownStyle streamStyle = iota
	incremental
	accumulating
)

// styleOf reads a model's config as TensorRT-LLM's BLS model does. An ensemble keeps no state, and so cannot accumulate.
func styleOf(platform, accumulate string) streamStyle {
	switch {
	case slices.Contains([]string{"true", "yes", "1", "t"}, strings.ToLower(accumulate)):
		return accumulating
	case accumulate != "" || platform == "ensemble":
		return incremental
	}
	return unknownStyle
}

// reader reads the responses to one request, in the flat form of the generate routes.
//
// Nothing in an event tells its style. Where the config does not either, events are read as
// cumulative for as long as each extends the last, and read again if an early one does not.
type reader struct {
	x *core.Exchange
	// tokenizer may be nil.
	tokenizer *tokenizer.Tokenizer
	decoder   *tokenizer.Decoder
	// counted sums num_output_tokens.
	counted int
	// sendsText says that the model has text_output, which is empty in some events.
	sendsText bool
	// sendsEnding says that the model has finish_reason, so that a stream without one was cut short.
	sendsEnding bool
	// choice is the sequence that the current event belongs to.
	choice int

	style streamStyle
	last  piece
	// early holds the first events, while it is in doubt how to read them.
	early []piece
}

// piece is the output in one event.
type piece struct {
	text string
	ids  []int
}

func newReader(x *core.Exchange, tok *tokenizer.Tokenizer, m model) *reader {
	style := m.style
	if !x.Streamed || m.backend == vllmBackend || x.Request.Choices() > 1 {
		style = incremental
	}
	return &reader{x: x, tokenizer: tok, style: style}
}

func (t *reader) read(data []byte) error {
	var event struct {
		triton.Response
		Error json.RawMessage `json:"error"`
		Mock  json.RawMessage `json:"inferpace"`
		// Sequence comes from TensorRT-LLM, and Reason from vLLM.
		Sequence triton.Int            `json:"sequence_index"`
		Reason   triton.Tensor[string] `json:"finish_reason"`
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return core.Fail(record.KindMalformed, "the server sent something other than a Triton response: %s", data)
	}
	if failed := gjson.ParseBytes(event.Error); core.IsError(failed) {
		return core.ServerError(failed)
	}
	if event.Mock != nil {
		// Over gRPC, and in flat responses, the timings are a string.
		text := string(event.Mock)
		_ = json.Unmarshal(event.Mock, &text)
		t.x.ReadMock(text)
	}
	if t.x.Request.Choices() > 1 {
		t.choice = int(event.Sequence)
	}
	t.readOutput(&event.Response)
	t.readTimes(&event.Response)
	return t.readEnding(event.Reason)
}

// readEnding reads vLLM's finish reason, which is Python's "None" until the last event.
func (t *reader) readEnding(reasons []string) error {
	switch {
	case len(reasons) == 0 || reasons[0] == "":
	case reasons[0] == "None":
		t.sendsEnding = true
	case reasons[0] == "abort" || reasons[0] == "error":
		return core.Fail(record.KindServer, "the server ended the reply with finish_reason %q", reasons[0])
	default:
		t.sendsEnding = true
		t.x.Finish(t.choice, reasons[0])
	}
	return nil
}

func (t *reader) readOutput(event *triton.Response) {
	x, p := t.x, piece{ids: event.OutputIDs}
	if len(event.TextOutput) > 0 {
		p.text, t.sendsText = event.TextOutput[0], true
	}
	if !x.Streamed && x.Expected == nil && event.NumOutputTokens == 0 && event.ArrivalTimeNS == 0 {
		p = t.withoutPrompt(p)
	}
	if p.text != "" || len(p.ids) > 0 {
		t.emit(t.unrepeated(p))
	}
	// An empty event that counts several tokens gives a total, or is timed by that count.
	if len(event.TextOutput) > 0 && event.NumOutputTokens <= 1 {
		x.Blank(t.choice)
	}
	for _, value := range event.OutputLogProbs {
		x.Logprob(t.choice, "", value)
	}
	x.InputTokens(int(event.NumInputTokens))
	t.counted += int(event.NumOutputTokens)
	if event.NumOutputTokens > 0 {
		x.OutputTokens(t.counted)
	}
}

// withoutPrompt undoes the echo of a model that is too old for exclude_input_in_output, and for counts and times.
// Where the prompt ends among the ids is not known, so the tokenizer is left to count.
func (t *reader) withoutPrompt(p piece) piece {
	text := p.text
	if text == "" && t.tokenizer != nil {
		text = t.tokenizer.Decode(p.ids)
	}
	if rest := core.WithoutEcho(text, core.PlainText(t.x.Request.Prompts[0])); len(rest) < len(text) {
		return piece{text: rest}
	}
	return p
}

// unrepeated returns what is new in p.
func (t *reader) unrepeated(p piece) piece {
	if t.style == incremental {
		return p
	}
	// A character that the next token completes stands as U+FFFD until then.
	whole := piece{strings.TrimRight(p.text, string(utf8.RuneError)), p.ids}
	if t.style == unknownStyle {
		if !t.extendedBy(whole) {
			t.readAgain()
			return p
		}
		t.early = append(t.early, p)
		if len(t.early) == enoughRepeats {
			t.style = accumulating
		}
	}
	// Repeats are excused from the limit on a stream's size only while the reply grows.
	t.x.Cumulative = len(whole.text) > len(t.last.text) || len(whole.ids) > len(t.last.ids)
	fresh := piece{whole.text[min(len(t.last.text), len(whole.text)):], whole.ids[min(len(t.last.ids), len(whole.ids)):]}
	t.last = whole
	return fresh
}

// extendedBy says whether p repeats the last event. A second event that equals the first is a repeated token.
func (t *reader) extendedBy(p piece) bool {
	repeats := strings.HasPrefix(p.text, t.last.text) && slices.Equal(p.ids[:min(len(p.ids), len(t.last.ids))], t.last.ids)
	grows := len(p.text) > len(t.last.text) || len(p.ids) > len(t.last.ids)
	return repeats && (grows || len(t.early) != 1)
}

func (t *reader) readAgain() {
	t.style, t.x.Cumulative = incremental, false
	if len(t.early) < 2 {
		return
	}
	t.x.RestartOutput()
	t.decoder = nil
	for _, p := range t.early {
		t.emit(p)
	}
}

// emit prefers the server's text to its ids, which only the model's own tokenizer can decode.
func (t *reader) emit(p piece) {
	t.x.OutputIDs(t.choice, len(p.ids))
	if !t.sendsText && len(p.ids) > 0 && t.tokenizer != nil && t.choice == 0 {
		if t.decoder == nil {
			t.decoder = t.tokenizer.NewDecoder()
		}
		var text strings.Builder
		for _, id := range p.ids {
			text.WriteString(t.decoder.Add(id))
		}
		p.text = text.String()
	}
	t.x.Output(t.choice, core.Answer, p.text)
}

// readTimes reads TensorRT-LLM's instants. Those that have not come yet are zero.
func (t *reader) readTimes(event *triton.Response) {
	after := func(at triton.Int) *float64 {
		if at == 0 || event.ArrivalTimeNS == 0 {
			return nil
		}
		return core.Usable(float64(at-event.ArrivalTimeNS) * core.Nanoseconds)
	}
	t.x.SetPhases("tensorrt-llm", after(event.FirstScheduledTimeNS), after(event.FirstTokenTimeNS), after(event.LastTokenTimeNS))
}

func (t *reader) finish() {
	if t.decoder != nil {
		t.x.AppendAnswer(t.decoder.Flush())
	}
	if !t.sendsEnding {
		t.x.FinishAll()
	}
}
