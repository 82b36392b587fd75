package sglangapi

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"testing"

	"github.com/inferpace/inferpace/internal/mock/alloctest"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

func newAPI(t testing.TB) *api {
	cfg := config.Default()
	cfg.MaxModelLen, cfg.MaxChoices = 512, 8
	svc, err := generate.New(t.Context(), cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(svc.Close)
	return &api{svc}
}

// encoderFor is nil for a body that is refused.
func (a *api) encoderFor(body string) (enc *encoder) {
	req, err := parseRequest([]byte(body), a.svc.Config().Limits)
	if err != nil {
		return nil
	}
	empty := generate.Message{Body: http.NoBody, Decode: func(*generate.Call) error { return nil }}
	_ = a.svc.Serve(empty, generate.Exchange{
		Translate: func(*generate.Call) (generate.Request, error) { return req.generation() },
		Respond: func(job *generate.Job) error {
			enc, err = a.encoderOf(job, req)
			return err
		},
	})
	return enc
}

func TestATokenAllocatesNothing(t *testing.T) {
	a := newAPI(t)
	allocations := alloctest.Count(t, func() func() {
		enc := a.encoderFor(`{"text":["a"],"stream":true,"return_logprob":true,"top_logprobs_num":2}`)
		var out generate.Frames
		out.Data(make([]byte, cap(enc.Bytes)))
		return func() {
			for token := range defaultMaxNewTokens - 1 {
				out.Reset()
				enc.Event(&out, generate.Delta{From: token, To: token + 1})
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"text":["a","é\n"],"rid":["x","y"],"image_data":[null,["a"]],"sampling_params":{"n":2,"stop":["e"],"max_new_tokens":null}}`)
	f.Add(`{"input_ids":[1,999999999],"return_logprob":true,"logprob_start_len":0,"top_logprobs_num":1,"token_ids_logprob":[-1],"return_text_in_logprobs":true}`)
	f.Add(`{"text":"","return_logprob":true,"input_embeds":[[]]}`)
	a := newAPI(f)
	f.Fuzz(func(t *testing.T, body string) {
		enc := a.encoderFor(body)
		if enc == nil {
			return
		}
		var result generate.Result
		for i, c := range enc.choices {
			result.Choices = append(result.Choices, generate.Delta{Choice: i, To: len(c.IDs), Last: true, Timings: &timings.Report{}})
		}
		if reply := enc.whole(result); !json.Valid(reply) {
			t.Errorf("%s gave %s", body, reply)
		}
	})
}
