package sglangclient

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

// responseReader reads one response. Whether its events are cumulative is a flag of the server, so it must find out.
type responseReader struct {
	x       *core.Exchange
	choices []choice
	// cached and steps are summed over the choices.
	cached, steps int
	server        record.Server
}

type choice struct {
	// text is the last cumulative text, and tokens the last count.
	text   string
	tokens int
	// incremental is set by an event that does not repeat the text before it.
	incremental bool
	finished    bool
	// doubted is the last text whose kind was in doubt, and held is all of them joined.
	doubted, held string
	doubts        int
}

func (s *responseReader) readMessage(_, data string) error {
	switch {
	case s.x.Ended():
		return nil
	case core.IsDone(data):
		s.x.Done()
		return nil
	}
	message, err := core.ParseJSON(data)
	if err != nil {
		return err
	}
	for i, object := range message.Array() { // a lone object is a list of one
		if err := s.readObject(i, object); err != nil {
			return err
		}
	}
	if s.x.ArrivedWhole() {
		s.x.Done()
	}
	return nil
}

func (s *responseReader) readObject(index int, object gjson.Result) (err error) {
	var text, ids, meta gjson.Result
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "text":
			text = value
		case "output_ids":
			ids = value
		case "meta_info":
			meta = value
		case "index":
			index = int(value.Int())
		case timings.Key:
			s.x.ReadMock(value.Raw)
		case "error":
			if core.IsError(value) {
				err = core.ServerError(object)
			}
		case "object":
			if value.Str == "error" {
				err = core.ServerError(object)
			}
		}
		return err == nil
	})
	if err != nil || index < 0 || index >= len(s.choices) || s.choices[index].finished {
		return err
	}
	reason := meta.Get("finish_reason")
	last := reason.IsObject() || reason.Str != ""
	if reason.Get("type").Str == "abort" {
		return core.Fail(record.KindServer, "%s", cmp.Or(core.MessageOf(reason), "the server aborted the request"))
	}
	s.readOutput(index, text.Str, ids, meta, last)
	if last {
		s.readEnding(index, cmp.Or(reason.Get("type").Str, reason.Str), meta)
	}
	return nil
}

func (s *responseReader) readOutput(index int, text string, ids, meta gjson.Result, last bool) {
	x, c := s.x, &s.choices[index]
	before := c.tokens
	c.tokens = max(before, int(meta.Get("completion_tokens").Int()))
	count := countItems(ids)
	x.Output(index, core.Answer, c.newText(text, count, last))
	// Repeated text is excused from the limit on a stream's size only while the reply grows within its own limit.
	limit := x.Request.Limit()
	withinLimit := limit == 0 || c.tokens <= limit
	x.Cumulative = !c.incremental && c.tokens > before && withinLimit
	// Early releases send no ids, and a token without text then shows only in the count.
	x.OutputIDs(index, c.tokens-before)
	x.ChoiceTokens(index, int(meta.Get("prompt_tokens").Int()), c.tokens)

	if x.Request.Sampling.Logprobs {
		entries := meta.Get("output_token_logprobs").Array()
		if len(entries) == c.tokens {
			entries = entries[before:]
		}
		for _, entry := range entries {
			x.Logprob(index, entry.Get("2").Str, entry.Get("0").Num)
		}
	}
}

// countItems is the length of a flat JSON list. It is far quicker than parsing one.
func countItems(list gjson.Result) int {
	if !list.IsArray() || strings.TrimSpace(list.Raw[1:len(list.Raw)-1]) == "" {
		return 0
	}
	return strings.Count(list.Raw, ",") + 1
}

// newText is what an event adds. All the ids so far prove it cumulative, but fewer prove nothing, because
// some releases send those beside cumulative text. Text that could be of either kind waits for the next events.
func (c *choice) newText(text string, ids int, last bool) string {
	const proof = 3
	switch previous := cmp.Or(c.doubted, c.text); {
	case c.incremental:
		return text
	case ids == 0:
		// A stop string that is trimmed from the end makes the last text shorter.
		trimmed := last && strings.HasPrefix(previous, text)
		c.incremental = !strings.HasPrefix(text, previous) && !trimmed
	case ids < c.tokens && c.doubts < proof:
		repeatedToken := text == previous && text != ""
		c.incremental = !strings.HasPrefix(text, previous) || repeatedToken
		c.doubts++
		if !c.incremental && c.doubts < proof && !last {
			c.doubted, c.held = text, c.held+text
			return ""
		}
	}
	if c.incremental {
		return c.held + text
	}
	if len(text) <= len(c.text) {
		return ""
	}
	added := text[len(c.text):]
	c.text = text
	return added
}

func (s *responseReader) readEnding(index int, reason string, meta gjson.Result) {
	x, c := s.x, &s.choices[index]
	c.finished = true
	x.Finish(index, reason)
	if cached := meta.Get("cached_tokens"); cached.Type == gjson.Number && index%x.Request.PerPrompt() == 0 {
		s.cached += max(int(cached.Int()), 0)
		x.Tokens.Cached = &s.cached
	}
	s.steps += max(int(meta.Get("spec_verify_ct").Int()), 0)
	x.Tokens.VerifySteps = s.steps

	// A batch begins with its earliest choice, and ends with its latest.
	last := core.Duration(meta.Get("e2e_latency"), core.Seconds)
	s.server.E2EMS = either(s.server.E2EMS, last, func(a, b float64) bool { return a > b })
	s.server.QueueMS = either(s.server.QueueMS, core.Duration(meta.Get("queue_time"), core.Seconds), cmp.Less)
	s.server.TTFTMS = s.server.E2EMS
	// For a whole reply, the server's "first token" is only the first time that its scheduler reported.
	if !x.ArrivedWhole() {
		s.server.FirstTokenMS = either(s.server.FirstTokenMS, firstToken(meta, last, c.tokens), cmp.Less)
		s.server.TTFTMS = s.server.FirstTokenMS
	}
	s.server.Source, s.server.IncludesQueue = "sglang", true
	x.SetServer(s.server)
}

// firstToken needs --enable-metrics. Before first_token_latency existed, it followed from the decode rate.
func firstToken(meta gjson.Result, last *float64, tokens int) *float64 {
	if first := core.Duration(meta.Get("first_token_latency"), core.Seconds); first != nil {
		return first
	}
	rate := meta.Get("decode_throughput").Num
	if rate <= 0 || last == nil {
		return nil
	}
	// From 0.5.5 to 0.5.11 the rate counts the first token too. Only those releases send these fields.
	decoded := tokens - 1
	if meta.Get("inference_time").Exists() || meta.Get("decode_finished_ts").Exists() {
		decoded = tokens
	}
	return core.Usable(*last - float64(decoded)/rate*core.Seconds)
}

// either picks the better of two figures, of which either may be missing.
func either(a, b *float64, better func(a, b float64) bool) *float64 {
	if a == nil {
		return b
	}
	if b != nil && better(*b, *a) {
		return b
	}
	return a
}
