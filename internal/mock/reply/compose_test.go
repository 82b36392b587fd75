package reply

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/mockserver/config"
)

// models makes composers that share one tokenizer.
func models(t *testing.T) func(config.Replies) *Composer {
	t.Helper()
	tok, err := tokenizer.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return func(settings config.Replies) *Composer {
		composer, err := New(settings, tok)
		if err != nil {
			t.Fatal(err)
		}
		return composer
	}
}

func compose(t *testing.T, c *Composer, in Input) Reply {
	t.Helper()
	r, err := c.Compose(in)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func someTools() []Tool {
	return []Tool{{"weather", json.RawMessage(`{"required": ["city"]}`)}, {Name: "clock"}, {Name: "search"}}
}

func TestLengthAndFinish(t *testing.T) {
	model := models(t)
	fifty := config.Replies{ReplyTokens: 50}
	for name, c := range map[string]struct {
		settings config.Replies
		in       Input
		tokens   int
		finish   Finish
	}{
		"no limit":                {tokens: 128, finish: Natural},
		"runs to the limit":       {in: Input{Spec: Spec{MaxTokens: 300}}, tokens: 300, finish: Length},
		"runs out of context":     {in: Input{Room: 7}, tokens: 7, finish: Length},
		"ends by itself":          {fifty, Input{Spec: Spec{MaxTokens: 300}}, 50, Natural},
		"is cut":                  {fifty, Input{Spec: Spec{MaxTokens: 3}}, 3, Length},
		"the request's length":    {fifty, Input{Tokens: 9}, 9, Natural},
		"min_tokens":              {fifty, Input{Spec: Spec{MinTokens: 60}}, 60, Natural},
		"min_tokens at the limit": {fifty, Input{Spec: Spec{MinTokens: 60, MaxTokens: 60}}, 60, Length},
		"ignore_eos":              {fifty, Input{Spec: Spec{IgnoreEOS: true, MaxTokens: 70}}, 70, Length},
		"ignore_eos after echo":   {config.Replies{ReplyEcho: true}, Input{Spec: Spec{IgnoreEOS: true, MaxTokens: 70}, Said: "Hi"}, 70, Length},
		"a long echo is cut":      {config.Replies{ReplyEcho: true}, Input{Spec: Spec{MaxTokens: 5}, Said: strings.Repeat(" internationalization", 999)}, 5, Length},
		"reasoning comes on top":  {config.Replies{ReplyTokens: 5, ReasoningTokens: 4}, Input{Spec: Spec{Reason: true}}, 9, Natural},
		"reasoning is cut too":    {config.Replies{ReasoningTokens: 40}, Input{Spec: Spec{Reason: true, MaxTokens: 6}}, 6, Length},
		"no place for reasoning":  {config.Replies{ReplyTokens: 5, ReasoningTokens: 4}, Input{}, 5, Natural},
	} {
		if r := compose(t, model(c.settings), c.in); len(r.IDs) != c.tokens || r.Finish != c.finish {
			t.Errorf("%s: got %d tokens and finish %d, want %d and %d", name, len(r.IDs), r.Finish, c.tokens, c.finish)
		}
	}
}

func TestLengthsFollowTheDistribution(t *testing.T) {
	model := models(t)
	for _, distribution := range random.Distributions() {
		composer := model(config.Replies{ReplyTokens: 40, ReplySpread: 0.2, ReplyDistribution: distribution})
		lengths := make([]float64, 1000)
		for i := range lengths {
			lengths[i] = float64(len(compose(t, composer, Input{Seed: uint64(i)}).IDs))
		}
		if mean, std := stat.MeanStdDev(lengths, nil); math.Abs(mean-40) > 1 || math.Abs(std-8) > 2 {
			t.Errorf("%s: mean %.1f and deviation %.1f, want 40 and 8", distribution, mean, std)
		}
	}
}

func TestStops(t *testing.T) {
	composer := models(t)(config.Replies{ReplyText: "one two three two four"})
	three := composer.tokenizer.Encode(" three")
	for _, c := range []struct {
		spec       Spec
		text, stop string
		tokens     int
	}{
		{Spec{Stop: []string{"two"}}, "one ", "two", 2},
		{Spec{Stop: []string{"two"}, KeepStop: true}, "one two", "two", 2},
		{Spec{Stop: []string{"wo thr"}}, "one t", "wo thr", 3},
		{Spec{Stop: []string{"one two three", "tw"}}, "one ", "tw", 2},
		{Spec{Stop: []string{"on"}}, "", "on", 1},
		{Spec{Stop: []string{"two"}, MinTokens: 2}, "one two three ", "two", 4},
		{Spec{Stop: []string{"four"}, StopIDs: three}, "one two", "", 3},
		{Spec{Stop: []string{"four"}, MaxTokens: 5}, "one two three two ", "four", 5},
	} {
		r := compose(t, composer, Input{Spec: c.spec})
		if r.Text != c.text || r.StopString != c.stop || len(r.IDs) != c.tokens || r.Finish != Stopped {
			t.Errorf("%+v: got %+v", c.spec, r)
		}
	}
}

func calledTools(r Reply) (names []string) {
	for _, part := range r.Parts {
		if part.Kind == ToolCall {
			names = append(names, part.Name)
		}
	}
	return names
}

func TestWhichToolsAreCalled(t *testing.T) {
	composer := models(t)(config.Replies{})
	for name, c := range map[string]struct {
		spec Spec
		want []string
	}{
		"those that are named":    {Spec{Parallel: true}, []string{"weather", "search"}},
		"one at a time":           {Spec{}, []string{"weather"}},
		"none after a result":     {Spec{AfterTool: true}, nil},
		"unless one is demanded":  {Spec{AfterTool: true, MustCall: true}, []string{"weather"}},
		"none at a forced length": {Spec{IgnoreEOS: true, MaxTokens: 30}, nil},
	} {
		c.spec.Tools = someTools()
		r := compose(t, composer, Input{Spec: c.spec, Said: "search the weather"})
		if got := calledTools(r); !slices.Equal(got, c.want) || (r.Finish == ToolCalls) != (got != nil) {
			t.Errorf("%s: called %v with finish %d, want %v", name, got, r.Finish, c.want)
		}
	}
	counts := map[int]bool{}
	for seed := range uint64(30) {
		counts[len(calledTools(compose(t, composer, Input{Spec: Spec{Tools: someTools(), Parallel: true}, Seed: seed})))] = true
	}
	if !reflect.DeepEqual(counts, map[int]bool{1: true, 2: true, 3: true}) {
		t.Errorf("when no tool is named, the numbers of calls are %v", counts)
	}
}

func TestCannedReplies(t *testing.T) {
	composer := models(t)(config.Replies{ReplyEcho: true, Canned: []config.CannedReply{
		{Match: "(?i)weather", ToolCalls: []config.CannedCall{{Name: "weather", Arguments: `{"city": "Oslo"}`}, {Name: "clock"}}},
		{Match: "weather", Reasoning: "Hm. ", Text: "No idea."},
		{Match: "rain", AfterTool: true, Text: "Take a coat."},
	}})
	for want, in := range map[string]Input{
		`{"city": "Oslo"}{}`: {Said: "Weather?", Spec: Spec{Tools: someTools(), Parallel: true}},
		`{"city": "Oslo"}`:   {Said: "Weather?", Spec: Spec{Tools: someTools()}},
		"No idea.":           {Said: "weather?"},
		"Hm. No idea.":       {Said: "weather?", Spec: Spec{Reason: true}},
		"Take a coat.":       {Said: "weather: rain", Spec: Spec{Tools: someTools(), AfterTool: true}},
		"rain 猫":             {Said: "rain 猫", Spec: Spec{Tools: someTools()}},
	} {
		if got := compose(t, composer, in).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONStaysValidAtAForcedLength(t *testing.T) {
	r := compose(t, models(t)(config.Replies{}), Input{Spec: Spec{Schema: json.RawMessage("{}"), IgnoreEOS: true, MaxTokens: 90}})
	if len(r.IDs) != 90 || !json.Valid([]byte(r.Text)) {
		t.Errorf("got %d tokens: %q", len(r.IDs), r.Text)
	}
}

func TestEveryReplyIsWellFormedAndRepeatable(t *testing.T) {
	model := models(t)
	composers := []*Composer{model(config.Replies{ReasoningTokens: 3}), model(config.Replies{ReplyEcho: true})}
	rapid.Check(t, func(t *rapid.T) {
		flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
		small := func(name string) int { return rapid.IntRange(0, 40).Draw(t, name) }
		in := Input{
			Seed: rapid.Uint64().Draw(t, "seed"), Said: rapid.String().Draw(t, "said"), Room: small("room"), Tokens: small("tokens"),
			Spec: Spec{
				MaxTokens: small("max"), MinTokens: small("min"), IgnoreEOS: flag("ignore"), KeepStop: flag("keep"),
				Reason: flag("reason"), Parallel: flag("parallel"), Tools: someTools()[:small("tools")%3],
				Stop: rapid.SliceOfN(rapid.StringMatching(`[a-e "é]{1,2}`), 0, 2).Draw(t, "stop"), StopIDs: []int{small("id")},
			},
		}
		composer := composers[small("composer")%2]
		r, err := composer.Compose(in)
		if again, _ := composer.Compose(in); err != nil || !reflect.DeepEqual(r, again) {
			t.Fatalf("got %+v, %v, and then %+v", r, err, again)
		}
		if n := len(r.IDs); n == 0 || in.Room > 0 && n > in.Room || in.MaxTokens > 0 && n > in.MaxTokens {
			t.Fatalf("got %d tokens", n)
		}
		var text strings.Builder
		next := 0
		for _, part := range r.Parts {
			for ; next >= part.From && next < part.To && utf8.ValidString(r.Slice(next, next+1)); next++ {
				text.WriteString(r.Slice(next, next+1))
			}
		}
		if next != len(r.IDs) || text.String() != r.Text {
			t.Fatalf("the parts do not cover the reply in whole characters: %+v", r)
		}
	})
}

func TestLogprobsFallAndSumToLessThanOne(t *testing.T) {
	for id := range 500 {
		sum, previous := 0.0, 0.0
		for rank := range 21 {
			logprob := Logprob(id, 3, rank)
			if sum += math.Exp(logprob); logprob >= previous || sum >= 1 {
				t.Fatalf("token %d, rank %d: %v after %v, with a sum of %v", id, rank, logprob, previous, sum)
			}
			previous = logprob
		}
	}
}
