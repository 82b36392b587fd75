package client_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/inferpace/inferpace/internal/results/analysis"
	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// wantTPOT checks the figure that a report would give. NaN stands for none.
func wantTPOT(t *testing.T, r client.Result, want float64) {
	t.Helper()
	WantSuccess(t, r)
	measured := analysis.Measure(&record.Request{Exchange: r.Exchange})
	got := analysis.MetricNamed("client.tpot")(&measured)
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-6 {
		t.Errorf("TPOT is %v, want %v", got, want)
	}
}

// Each stream has 100 tokens, 10 ms apart, of which some have no text.
func TestTokensWithoutText(t *testing.T) {
	for name, c := range map[string]struct {
		hasText func(token int) bool
		// sendsBlanks says that a token without text still has a message.
		sendsBlanks bool
	}{
		"the last 80":           {func(i int) bool { return i < 20 }, true},
		"the last 80, unsent":   {func(i int) bool { return i < 20 }, false},
		"the first 80":          {func(i int) bool { return i >= 80 }, true},
		"all but the first":     {func(i int) bool { return i == 0 }, true},
		"every other":           {func(i int) bool { return i%2 == 0 }, true},
		"at both ends":          {func(i int) bool { return i >= 30 && i < 60 }, true},
		"in the middle, unsent": {func(i int) bool { return i < 10 || i >= 90 }, false},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
				writes := []Write{At(0, s.Opening)}
				for i := range 100 {
					if c.hasText(i) {
						writes = append(writes, At(100+10*i, s.Text("a", 1)))
					} else if blank := s.Text("", 1); c.sendsBlanks {
						writes = append(writes, At(100+10*i, blank))
					}
				}
				writes = append(writes, At(1090, s.Finish(100)))
				wantTPOT(t, Play(t, e, NewRequest(), s.Server(writes...)), 10)
			})
		})
	}
}

func TestTPOTIsAbsentWhereTokensCannotBePlaced(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		if e.API == "sglang" {
			t.Skip("each of its events has a count")
		}
		var writes []Write
		for i := range 20 {
			writes = append(writes, At(100+10*i, s.Text("abc", 3)))
		}
		wantTPOT(t, Play(t, e, NewRequest(), s.Server(append(writes, At(600, s.Finish(150)))...)), math.NaN())
	})
}

// Some gateways put the usage in a chunk with an empty delta, well after the ending.
func TestLateUsageIsNoToken(t *testing.T) {
	s := ChatSpeaker()
	r := Play(t, NewEndpoint("openai-chat"), NewRequest(), Scripted(
		At(10, s.Text("a", 1)), At(20, s.Text("b", 1)), At(30, Data(`{"choices":[{"index":0,"finish_reason":"stop"}]}`)),
		At(300, Data(`{"choices":[{"index":0,"delta":{}}],"usage":{"completion_tokens":3}}`)),
	))
	wantTPOT(t, r, 10)
}

func TestReasoningInsideOrBesideTheOutput(t *testing.T) {
	endings := map[string]string{
		"openai-chat": Data(`{"choices":[{"index":0,"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":%%d,"total_tokens":38,` +
			`"completion_tokens_details":{"reasoning_tokens":10}}}`),
		"openai-responses": Data(`{"type":"response.completed","response":{"usage":{"input_tokens":7,"output_tokens":%%d,"total_tokens":38,` +
			`"output_tokens_details":{"reasoning_tokens":10}}}}`),
	}
	endings["openai-completions"] = endings["openai-chat"]
	for api, ending := range endings {
		for _, counted := range []int{31, 21} {
			var writes []Write
			for i := range 21 {
				writes = append(writes, At(300+20*i, Speakers()[api]().Text("a", 1)))
			}
			r := Play(t, NewEndpoint(api), NewRequest(), Scripted(append(writes, At(700, fmt.Sprintf(ending, counted)))...))
			wantTPOT(t, r, 20)
			Same(t, api+"'s output, hidden part and odd total", []int{r.Tokens.Output, r.Tokens.Hidden, r.Tokens.ServerTotal}, []int{31, 10, 0})
		}
	}
}

func TestAnUnexplainedTotalIsKept(t *testing.T) {
	r := Play(t, NewEndpoint("openai-chat"), NewRequest(), Scripted(At(1, ChatSpeaker().Text("a", 1)+
		Data(`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":1,"total_tokens":90}}`)+Data("[DONE]"))))
	Same(t, "output and total", []int{r.Tokens.Output, r.Tokens.ServerTotal}, []int{1, 90})
}

func TestASummaryOfReasoningHasNoTPOT(t *testing.T) {
	s := Speakers()["openai-responses"]()
	wantTPOT(t, Play(t, NewEndpoint("openai-responses"), NewRequest(), Scripted(
		At(900, Data(`{"type":"response.reasoning_summary_text.delta","delta":"hm"}`)), At(1000, s.Text("a", 1)),
		At(1000, Data(`{"type":"response.completed","response":{"usage":{"output_tokens":101,"output_tokens_details":{"reasoning_tokens":100}}}}`)),
	)), math.NaN())
}

func TestEachChoiceIsTimedByItself(t *testing.T) {
	const tokens, choices = 10, 4
	completion := func(piece string) func(choice, token int) string {
		return func(choice, token int) string {
			reason := map[bool]string{true: `"length"`, false: "null"}[token == tokens]
			return Data(`{"choices":[{"index":%d,%s,"finish_reason":%s}]}`, choice, piece, reason)
		}
	}
	usage := Data(`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":40}}`) + Data("[DONE]")
	for api, c := range map[string]struct {
		extra  string
		event  func(choice, token int) string
		ending string
	}{
		"openai-chat":        {`{"n":4}`, completion(`"delta":{"content":"a"}`), usage},
		"openai-completions": {`{"n":4}`, completion(`"text":"a"`), usage},
		"sglang": {`{"sampling_params":{"n":4}}`, func(choice, token int) string {
			reason := map[bool]string{true: `{"type":"length"}`, false: "null"}[token == tokens]
			return Data(`{"index":%d,"text":%q,"meta_info":{"prompt_tokens":7,"completion_tokens":%d,"finish_reason":%s}}`,
				choice, strings.Repeat("a", token), token, reason)
		}, Data("[DONE]")},
		"triton": {`{"num_return_sequences":4}`, func(choice, _ int) string {
			return Data(`{"sequence_index":%d,"text_output":"a","num_input_tokens":7,"num_output_tokens":1}`, choice)
		}, ""},
	} {
		t.Run(api, func(t *testing.T) {
			e := NewEndpoint(api)
			e.ExtraBody = c.extra
			play := func(sends func(choice, token int) bool) client.Result {
				var writes []Write
				for token := 1; token <= tokens; token++ {
					for choice := range choices {
						if sends(choice, token) {
							writes = append(writes, At(10*token, c.event(choice, token)))
						}
					}
				}
				return Play(t, e, NewRequest(), Scripted(append(writes, At(100, c.ending))...))
			}
			r := play(func(int, int) bool { return true })
			wantTPOT(t, r, 10)
			Same(t, "the reply", []any{r.Texts, r.Tokens.Input, r.Tokens.Output, len(r.Choices)}, []any{[]string{"aaaaaaaaaa"}, 7, 40, choices})

			WantFailure(t, play(func(choice, _ int) bool { return choice == 0 }), record.KindTruncated, "1 of the 4 choices")
			if api != "triton" { // its choices have no endings
				cutShort := play(func(choice, token int) bool { return choice != 2 || token < 5 })
				WantFailure(t, cutShort, record.KindTruncated, "for 1 of 4 choices")
			}
		})
	}
}

func TestRetokenizedTextGivesWayToTheLimit(t *testing.T) {
	tok, err := tokenizer.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	words := slices.Concat(slices.Repeat([]string{"the", "harbour", "was", "quiet"}, 9), []string{"and", "nobody", "went", "out"})
	if n := len(tok.Encode(strings.Join(words, ""))); n <= 40 {
		t.Fatalf("without spaces the words are %d tokens, which proves nothing", n)
	}
	question := strings.Repeat("What is the Weather, today? ", 20)
	echo := "<s> " + strings.Repeat("what is the weather , today ? ", 20)
	for name, c := range map[string]struct {
		pieces []string
		want   int
		source record.TokenSource
	}{
		"spaces are lost":    {words, 40, record.FromEvents},
		"in one event":       {[]string{strings.Join(words, "")}, 40, record.FromLimit},
		"an inexact echo":    {[]string{strings.TrimSpace(echo) + strings.Repeat(" cat", 38)}, 38, record.FromTokenizer},
		"the limit, ignored": {[]string{strings.Repeat(" cat", 200)}, 200, record.FromTokenizer},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
				if e.API == "sglang" {
					t.Skip("each of its events has a count")
				}
				var writes []Write
				for i, piece := range c.pieces {
					writes = append(writes, At(i, s.Text(piece, 1)))
				}
				server, request := s.Server(append(writes, At(50, s.Finish(0)))...), NewRequest()
				request.Prompts[0].Messages[0].Content, request.Prompts[0].OutputTokens = question, 40
				synctest.Test(t, func(t *testing.T) {
					counting, err := client.New(e, "http://server.test", tok)
					if err != nil {
						t.Fatal(err)
					}
					Serve(t, counting, server)
					r := Do(t, counting, request)
					Same(t, "the count", []any{r.Tokens.Output, r.Tokens.OutputSource, r.Tokens.Retokenized > 40}, []any{c.want, c.source, c.want == 40})
				})
			})
		})
	}
}
