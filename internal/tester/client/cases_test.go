package client_test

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

	"github.com/inferpace/inferpace/internal/tester/client"
	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

func TestFramingIsNotOutput(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		server := s.Server(At(0, s.Opening), At(200, s.Text("a", 1)), At(250, s.Finish(1)))
		for _, e.HTTP2 = range []bool{false, true} {
			r := Play(t, e, NewRequest(), server)
			WantSuccess(t, r)
			Same(t, "events", r.EventsMS, []float64{200})
			Same(t, "connect, headers and e2e", []any{r.ConnectMS, r.HeadersMS, r.E2EMS}, []float64{0, 0, 250})
		}
	})
}

func TestEventsAreNotTokens(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		r := Play(t, e, NewRequest(), s.Server(
			At(100, s.Text("a", 1)), At(140, s.Text("bcde", 4)), At(180, s.Text("fghi", 4)), At(300, s.Finish(9))))
		WantSuccess(t, r)
		Same(t, "events", r.EventsMS, []float64{100, 140, 180})
		Same(t, "tokens", []any{r.Tokens.Output, r.Tokens.OutputSource, max(r.FirstEventTokens, 1)}, []any{9, record.FromServer, 1})
	})
}

func TestRequestedLengthIsNeverTheCount(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		r := Play(t, e, NewRequest(), s.Server(At(1, s.Text("a", 1)), At(2, s.Text("b", 1)), At(3, s.Text("c", 1)), At(3, s.Finish(0))))
		source := record.FromEvents
		if e.API == "sglang" { // every event has a count
			source = record.FromServer
		}
		Same(t, "tokens", r.Tokens, record.Tokens{Input: 1, InputSource: record.FromTokenizer, Output: 3, OutputSource: source})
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
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		text, finish := s.Text("a", 1), s.Finish(1)
		for name, spell := range spellings {
			r := Play(t, e, NewRequest(), Scripted(
				At(10, spell(":\n\n")), At(20, spell(": ping\n\n")), At(100, spell(text)), At(150, spell(finish))))
			Same(t, name, []any{r.Error, r.EventsMS, r.Texts, r.E2EMS}, []any{nil, []int{100}, []string{"a"}, 150})
		}
		r := Play(t, e, NewRequest(), Scripted(At(100, "\uFEFF"+text), At(150, strings.TrimRight(finish, "\n"))))
		Same(t, "with a byte-order mark, and no last blank line", []any{r.Error, r.EventsMS, r.Tokens.Output}, []any{nil, []int{100}, 1})
	})
}

// However the bytes are split, the result is the same, and an event's time is that of the write that completed it.
func TestAnySplitOfTheBytes(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		stream, ends := s.Opening, []int{}
		for _, text := range []string{"é猫", " \"\\\n", "🙂"} {
			stream += s.Text(text, 1)
			ends = append(ends, len(stream))
		}
		stream += s.Finish(3)
		check := func(cuts []int) {
			cuts = append(slices.Compact(slices.Sorted(slices.Values(cuts))), len(stream))
			var writes []Write
			var times []int
			from := 0
			for i, cut := range cuts {
				writes, from = append(writes, At(i, stream[from:cut])), cut
			}
			for _, end := range ends {
				at, _ := slices.BinarySearch(cuts, end)
				times = append(times, at)
			}
			r := Play(t, e, NewRequest(), s.Server(writes...))
			Same(t, "result", []any{r.Error, r.Texts, r.Tokens.Output, r.EventsMS}, []any{nil, []string{"é猫 \"\\\n🙂"}, 3, times})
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
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		text := s.Text("a", 1)
		for _, failure := range s.Failures {
			WantFailure(t, Play(t, e, NewRequest(), s.Server(At(1, text), At(2, failure))), record.KindServer, "overloaded")
		}
	})
}

func TestErrorsThatAreNotJSONEvents(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		text, finish := s.Text("a", 1), s.Finish(1)
		for _, failure := range []string{
			"event: error\n" + Data("overloaded"), `error: {"message":"overloaded"}` + "\n\n", `{"error":{"message":"overloaded"}}` + "\n\n",
		} {
			r := Play(t, e, NewRequest(), Scripted(At(1, text+failure[:3]), At(2, failure[3:]+finish)))
			WantFailure(t, r, record.KindServer, "overloaded")
			WantFailure(t, Play(t, e, NewRequest(), Scripted(At(1, text+strings.TrimSpace(failure)))), record.KindServer, "overloaded")
		}
	})
}

func TestEndingIsChecked(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		nothing := s.Opening + s.Finish(0)
		send := func(writes ...Write) client.Result { return Play(t, e, NewRequest(), s.Server(writes...)) }
		if r := send(At(1, s.Text("a", 1))); e.API == "triton" { // its stream has no ending
			WantSuccess(t, r)
		} else {
			WantFailure(t, r, record.KindTruncated, "after 1 output events")
		}
		WantFailure(t, send(), record.KindEmpty, "no output")
		WantFailure(t, send(At(1, nothing)), record.KindEmpty, "no output")
	})
}

func TestDoneIsAnEndingWithoutAFinishReason(t *testing.T) {
	for _, api := range []string{"openai-chat", "openai-completions", "sglang"} {
		WantSuccess(t, Play(t, NewEndpoint(api), NewRequest(), Scripted(At(1, Speakers()[api]().Text("a", 1)+Data("[DONE]")))))
	}
}

func TestBrokenResponses(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		text := s.Text("a", 1)
		send := func(writes ...Write) client.Result { return Play(t, e, NewRequest(), Scripted(writes...)) }
		WantFailure(t, send(At(1, text), At(2, text[:len(text)-6])), record.KindTruncated, "middle of an event")
		WantFailure(t, send(At(1, text[:len(text)-6]+"\n\n")), record.KindMalformed, "something other than")
		WantFailure(t, send(At(1, "<html>Sign in</html>")), record.KindMalformed, "Sign in")
		WantFailure(t, send(At(1, `{"error":"overloaded"}`)), record.KindServer, "overloaded")

		broken := func(w http.ResponseWriter, r *http.Request) {
			if Scripted(At(1, text))(w, r); r.Method == http.MethodPost {
				panic(http.ErrAbortHandler)
			}
		}
		WantFailure(t, Play(t, e, NewRequest(), http.HandlerFunc(broken)), record.KindConnection, "closed before")
	})
}

func TestWholeReplyIsOneEventAtItsEnd(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		body := s.Whole("a b")
		for _, e.Stream = range []bool{false, true} { // a server may ignore the request for a stream
			r := Play(t, e, NewRequest(), Scripted(At(10, "\n"), At(50, body[:9]), At(80, body[9:])))
			Same(t, "result", []any{r.Error, r.EventsMS, r.E2EMS, r.Texts}, []any{nil, []int{80}, 80, []string{"a b"}})
		}
	})
}

func TestTimeoutFailsAndCancellationDoesNot(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		slow := s.Server(At(10, s.Text("a", 1)), At(20, s.Text("b", 1)+s.Text("c", 1)), At(5000, s.Finish(3)))
		e.Timeout = time.Second
		r := Play(t, e, NewRequest(), slow)
		WantFailure(t, r, record.KindTimeout, "within 1s")
		Same(t, "e2e", r.E2EMS, 1000)

		request := NewRequest()
		request.CancelAfter = 2
		r = Play(t, e, request, slow)
		Same(t, "abandoned", []any{r.Outcome, r.Error, r.EventsMS, r.Texts}, []any{record.Cancelled, nil, []int{10, 20}, []string{"ab"}})

		synctest.Test(t, func(t *testing.T) {
			call, _ := InMemory(t, e, slow).Prepare(NewRequest())
			ctx, stop := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer stop()
			Same(t, "outcome", call.Do(ctx).Outcome, record.Cancelled)
		})
	})
}

func TestResponseLeftOpenAfterItsEnding(t *testing.T) {
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		if e.API == "triton" {
			t.Skip("its stream ends with its body")
		}
		r := Play(t, e, NewRequest(), s.Server(At(10, s.Text("a", 1)), At(20, s.Finish(1)), At(60_000, ":\n\n")))
		Same(t, "result", []any{r.Outcome, r.E2EMS}, []any{record.Succeeded, 20})
	})
}

func TestEventOfSeveralMegabytes(t *testing.T) {
	huge := strings.Repeat("x", 2<<20)
	onEveryAPI(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		var writes []Write
		for piece := range slices.Chunk([]byte(s.Text(huge, 1)+s.Finish(1)), 1<<13) {
			writes = append(writes, At(0, string(piece)))
		}
		r := Play(t, e, NewRequest(), s.Server(writes...))
		Same(t, "result", []any{r.Error, len(r.EventsMS), r.Texts[0] == huge}, []any{nil, 1, true})
	})
}

func TestEndlessResponsesMeetALimit(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, s Speaker) {
		e.MaxEventBytes, e.MaxResponseBytes = 1<<14, 1<<16
		for _, endless := range []struct{ start, repeated, flag string }{
			{"data: ", "xxxxxxxx", "--max-event-bytes"},
			{"", "data: x\n", "--max-event-bytes"},
			{`{"a":"`, "xxxxxxxx", "--max-event-bytes"},
			{":", "\n", "--max-event-bytes"},
			{"", ": ping\n\n", "--max-response-bytes"},
			{"", s.Text("a", 1), "--max-response-bytes"},
		} {
			r := Play(t, e, NewRequest(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, err := io.WriteString(w, endless.start)
				for block := strings.Repeat(endless.repeated, 100); err == nil && r.Method == http.MethodPost; {
					_, err = io.WriteString(w, block)
				}
			}))
			WantFailure(t, r, record.KindTooLarge, endless.flag)
		}
	})
}

func TestDeepNestingIsMalformed(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, _ Speaker) {
		WantFailure(t, Play(t, e, NewRequest(), Scripted(At(0, strings.Repeat("[", 1<<20)))), record.KindMalformed, "[[[")
	})
}

func TestForcedLengthCanBeTurnedOff(t *testing.T) {
	onJSONAPIs(t, func(t *testing.T, e plan.Endpoint, _ Speaker) {
		for _, e.ForceLength = range []bool{true, false} {
			body := string(SentBody(t, e, NewRequest()))
			if forced := strings.Contains(body, "ignore_eos") || strings.Contains(body, `"min_`); forced != e.ForceLength {
				t.Errorf("with force_length %v the body is %s", e.ForceLength, body)
			}
		}
	})
}

// apiTest is a test of one API. Its speaker is good for one response.
type apiTest func(t *testing.T, e plan.Endpoint, s Speaker)

func onJSONAPIs(t *testing.T, test apiTest) {
	for api, speak := range Speakers() {
		onBothPaths(t, NewEndpoint(api), speak, test)
	}
}

// onBothPaths runs a test on the fast path, and on the standard transport, which a proxy calls for.
// In memory, the proxy is the scripted server itself.
func onBothPaths(t *testing.T, e plan.Endpoint, speak func() Speaker, test apiTest) {
	t.Run(e.API, func(t *testing.T) { test(t, e, speak()) })
	proxied := e
	proxied.Proxy = "http://proxy.test"
	t.Run(e.API+" on the standard transport", func(t *testing.T) { test(t, proxied, speak()) })
}

func onEveryAPI(t *testing.T, test apiTest) {
	onJSONAPIs(t, test)
	t.Run("triton-grpc", func(t *testing.T) { test(t, NewEndpoint("triton-grpc"), TritonGRPCSpeaker()) })
	replicate := NewEndpoint("replicate")
	replicate.Model = "version"
	onBothPaths(t, replicate, ReplicateSpeaker, test)
}
