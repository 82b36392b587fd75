package tritonapi

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/alloctest"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/internal/wire/kserve"
	"github.com/inferpace/inferpace/mockserver/config"
)

const encodedTokens = 200

// encodeToken returns a function that encodes a job's next token.
func encodeToken(tb testing.TB, name, more string) func() {
	tb.Helper()
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	cfg := config.Default()
	cfg.Triton.BLSAccumulate = true
	svc, err := generate.New(tb.Context(), cfg, slog.New(slog.DiscardHandler))
	must(err)
	tb.Cleanup(svc.Close)
	a := Mount(echo.New(), svc)
	m, err := a.find(name, "")
	must(err)
	request, err := kserve.ParseGenerate([]byte(`{"text_input":"a","max_tokens":200,"stream":true`+more+`}`), m.config)
	must(err)
	var in *inference
	empty := generate.Message{Body: http.NoBody, Decode: func(*generate.Call) error { return nil }}
	parse := func(*generate.Call) (*model, *kserve.InferRequest, error) { return m, request, nil }
	must(a.run(empty, apis.Triton, parse, func(started *inference) error {
		in = started
		return nil
	}))

	encoder, frames, token := newEncoder(in, false), &generate.Frames{}, 0
	frames.Data(make([]byte, 1<<16))
	return func() {
		frames.Reset()
		encoder.Event(frames, generate.Delta{From: token, To: token + 1})
		token = (token + 1) % encodedTokens
	}
}

func TestATokenAllocatesNothing(t *testing.T) {
	for _, name := range []string{"ensemble", "tensorrt_llm_bls"} {
		allocations := alloctest.Count(t, func() func() {
			next := encodeToken(t, name, `,"id":"7","return_log_probs":true,"return_num_input_tokens":true,"return_num_output_tokens":true`)
			return func() {
				for range encodedTokens {
					next()
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %d allocations in %d tokens", name, allocations, encodedTokens)
		}
	}
}

func BenchmarkToken(b *testing.B) {
	next := encodeToken(b, "ensemble", "")
	b.ReportAllocs()
	for b.Loop() {
		next()
	}
}
