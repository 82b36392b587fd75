package client

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

func TestFramingIsNotOutput(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		server := s.server(write{0, s.opening}, write{200, s.text("a", 1)}, write{250, s.finish(1)})
		for _, e.HTTP2 = range []bool{false, true} {
			r := play(t, e, testRequest(), server)
			wantSuccess(t, r)
			same(t, "events", r.EventsMS, []float64{200})
			same(t, "connect, headers and e2e", []any{r.ConnectMS, r.HeadersMS, r.E2EMS}, []float64{0, 0, 250})
		}
	})
}

func TestEventsAreNotTokens(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		r := play(t, e, testRequest(), s.server(
			write{100, s.text("a", 1)}, write{140, s.text("bcde", 4)}, write{180, s.text("fghi", 4)}, write{300, s.finish(9)}))
		wantSuccess(t, r)
		same(t, "events", r.EventsMS, []float64{100, 140, 180})
		same(t, "tokens", []any{r.Tokens.Output, r.Tokens.OutputSource, max(r.FirstEventTokens, 1)}, []any{9, record.FromServer, 1})
	})
}

func TestRequestedLengthIsNeverTheCount(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		r := play(t, e, testRequest(), s.server(write{1, s.text("a", 1)}, write{2, s.text("b", 1)}, write{3, s.text("c", 1)}, write{3, s.finish(0)}))
		source := record.FromEvents
		if e.API == "sglang" { // every event has a count
			source = record.FromServer
		}
		same(t, "tokens", r.Tokens, record.Tokens{Input: 1, InputSource: record.FromTokenizer, Output: 3, OutputSource: source})
	})
}

func TestWholeEventGrammar(t *testing.T) {
	spellings := map[string]func(string) string{
		"plain":              func(s string) string { return s },
		"CR LF":              strings.NewReplacer("\n", "\r\n").Replace,
		"CR":                 strings.NewReplacer("\n", "\r").Replace,
		"no space":           strings.NewReplacer("data: ", "data:", "event: ", "event:").Replace,
		"other fields":       strings.NewReplacer("data: ", "id: 4\nretry: 10\n: note\nx: y\ndata: ").Replace,
		"several data lines": strings.NewReplacer("data: {", "data: {\ndata: ").Replace,
		"heartbeats":         func(s string) string { return "event: keepalive\ndata: hi\n\nevent: ping\n\ndata:  \n\n" + s },
		"id alone":           func(s string) string { return "id: 1\n\n\n\n" + s },
	}
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		text, finish := s.text("a", 1), s.finish(1)
		for name, spell := range spellings {
			r := play(t, e, testRequest(), scripted(
				write{10, spell(":\n\n")}, write{20, spell(": ping\n\n")}, write{100, spell(text)}, write{150, spell(finish)}))
			same(t, name, []any{r.Error, r.EventsMS, r.Texts, r.E2EMS}, []any{nil, []int{100}, []string{"a"}, 150})
		}
		r := play(t, e, testRequest(), scripted(write{100, "\uFEFF" + text}, write{150, strings.TrimRight(finish, "\n")}))
		same(t, "with a byte-order mark, and no last blank line", []any{r.Error, r.EventsMS, r.Tokens.Output}, []any{nil, []int{100}, 1})
	})
}

// However the bytes are split, the result is the same, and an event's time is that of the write that completed it.
func TestAnySplitOfTheBytes(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		stream, ends := s.opening, []int{}
		for _, text := range []string{"é猫", " \"\\\n", "🙂"} {
			stream += s.text(text, 1)
			ends = append(ends, len(stream))
		}
		stream += s.finish(3)
		check := func(cuts []int) {
			cuts = append(slices.Compact(slices.Sorted(slices.Values(cuts))), len(stream))
			var writes []write
			var times []int
			from := 0
			for i, cut := range cuts {
				writes, from = append(writes, write{i, stream[from:cut]}), cut
			}
			for _, end := range ends {
				at, _ := slices.BinarySearch(cuts, end)
				times = append(times, at)
			}
			r := play(t, e, testRequest(), s.server(writes...))
			same(t, "result", []any{r.Error, r.Texts, r.Tokens.Output, r.EventsMS}, []any{nil, []string{"é猫 \"\\\n🙂"}, 3, times})
		}
		everyByte := make([]int, len(stream)-1)
		for i := range everyByte {
			everyByte[i] = i + 1
		}
		check(nil)
		check(everyByte)
		for seed := range 50 {
			check(rapid.SliceOfN(rapid.IntRange(1, len(stream)-1), 1, 40).Example(seed))
		}
	})
}

func TestErrorInsideA200(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		text := s.text("a", 1)
		for _, failure := range s.failures {
			wantFailure(t, play(t, e, testRequest(), s.server(write{1, text}, write{2, failure})), record.KindServer, "overloaded")
		}
	})
}

func TestErrorsThatAreNotJSONEvents(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		text, finish := s.text("a", 1), s.finish(1)
		for _, failure := range []string{
			"event: error\n" + data("overloaded"), `error: {"message":"overloaded"}` + "\n\n", `{"error":{"message":"overloaded"}}` + "\n\n",
		} {
			r := play(t, e, testRequest(), scripted(write{1, text + failure[:3]}, write{2, failure[3:] + finish}))
			wantFailure(t, r, record.KindServer, "overloaded")
			wantFailure(t, play(t, e, testRequest(), scripted(write{1, text + strings.TrimSpace(failure)})), record.KindServer, "overloaded")
		}
	})
}

func TestEndingIsChecked(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		nothing := s.opening + s.finish(0)
		send := func(writes ...write) Result { return play(t, e, testRequest(), s.server(writes...)) }
		if r := send(write{1, s.text("a", 1)}); e.API == "triton" { // its stream has no ending
			wantSuccess(t, r)
		} else {
			wantFailure(t, r, record.KindTruncated, "after 1 output events")
		}
		wantFailure(t, send(), record.KindEmpty, "no output")
		wantFailure(t, send(write{1, nothing}), record.KindEmpty, "no output")
	})
}

func TestDoneIsAnEndingWithoutAFinishReason(t *testing.T) {
	for _, api := range []string{"openai-chat", "openai-completions", "sglang"} {
		wantSuccess(t, play(t, testEndpoint(api), testRequest(), scripted(write{1, speakers()[api]().text("a", 1) + data("[DONE]")})))
	}
}

func TestBrokenResponses(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		text := s.text("a", 1)
		send := func(writes ...write) Result { return play(t, e, testRequest(), scripted(writes...)) }
		wantFailure(t, send(write{1, text}, write{2, text[:len(text)-6]}), record.KindTruncated, "middle of an event")
		wantFailure(t, send(write{1, text[:len(text)-6] + "\n\n"}), record.KindMalformed, "something other than")
		wantFailure(t, send(write{1, "<html>Sign in</html>"}), record.KindMalformed, "Sign in")
		wantFailure(t, send(write{1, `{"error":"overloaded"}`}), record.KindServer, "overloaded")

		broken := func(w http.ResponseWriter, r *http.Request) {
			if scripted(write{1, text})(w, r); r.Method == http.MethodPost {
				panic(http.ErrAbortHandler)
			}
		}
		wantFailure(t, play(t, e, testRequest(), http.HandlerFunc(broken)), record.KindConnection, "closed before")
	})
}

func TestWholeReplyIsOneEventAtItsEnd(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		body := s.whole("a b")
		for _, e.Stream = range []bool{false, true} { // a server may ignore the request for a stream
			r := play(t, e, testRequest(), scripted(write{10, "\n"}, write{50, body[:9]}, write{80, body[9:]}))
			same(t, "result", []any{r.Error, r.EventsMS, r.E2EMS, r.Texts}, []any{nil, []int{80}, 80, []string{"a b"}})
		}
	})
}

func TestTimeoutFailsAndCancellationDoesNot(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		slow := s.server(write{10, s.text("a", 1)}, write{20, s.text("b", 1) + s.text("c", 1)}, write{5000, s.finish(3)})
		e.Timeout = time.Second
		r := play(t, e, testRequest(), slow)
		wantFailure(t, r, record.KindTimeout, "within 1s")
		same(t, "e2e", r.E2EMS, 1000)

		request := testRequest()
		request.CancelAfter = 2
		r = play(t, e, request, slow)
		same(t, "abandoned", []any{r.Outcome, r.Error, r.EventsMS, r.Texts}, []any{record.Cancelled, nil, []int{10, 20}, []string{"ab"}})

		synctest.Test(t, func(t *testing.T) {
			call, _ := inMemory(t, e, slow).Prepare(testRequest())
			ctx, stop := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer stop()
			same(t, "outcome", call.Do(ctx).Outcome, record.Cancelled)
		})
	})
}

func TestResponseLeftOpenAfterItsEnding(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		if e.API == "triton" {
			t.Skip("its stream ends with its body")
		}
		r := play(t, e, testRequest(), s.server(write{10, s.text("a", 1)}, write{20, s.finish(1)}, write{60_000, ":\n\n"}))
		same(t, "result", []any{r.Outcome, r.E2EMS}, []any{record.Succeeded, 20})
	})
}

func TestEventOfSeveralMegabytes(t *testing.T) {
	huge := strings.Repeat("x", 2<<20)
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		var writes []write
		for piece := range slices.Chunk([]byte(s.text(huge, 1)+s.finish(1)), 1<<13) {
			writes = append(writes, write{0, string(piece)})
		}
		r := play(t, e, testRequest(), s.server(writes...))
		same(t, "result", []any{r.Error, len(r.EventsMS), r.Texts[0] == huge}, []any{nil, 1, true})
	})
}

func TestEndlessResponsesMeetALimit(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s speaker) {
		e.MaxEventBytes, e.MaxResponseBytes = 1<<14, 1<<16
		for _, endless := range []struct{ start, repeated, flag string }{
			{"data: ", "xxxxxxxx", "--max-event-bytes"},
			{"", "data: x\n", "--max-event-bytes"},
			{`{"a":"`, "xxxxxxxx", "--max-event-bytes"},
			{":", "\n", "--max-event-bytes"},
			{"", ": ping\n\n", "--max-response-bytes"},
			{"", s.text("a", 1), "--max-response-bytes"},
		} {
			r := play(t, e, testRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, err := io.WriteString(w, endless.start)
				for block := strings.Repeat(endless.repeated, 100); err == nil && r.Method == http.MethodPost; {
					_, err = io.WriteString(w, block)
				}
			}))
			wantFailure(t, r, record.KindTooLarge, endless.flag)
		}
	})
}

func TestDeepNestingIsMalformed(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, _ speaker) {
		wantFailure(t, play(t, e, testRequest(), scripted(write{0, strings.Repeat("[", 1<<20)})), record.KindMalformed, "[[[")
	})
}
