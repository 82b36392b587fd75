package cogapi

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/inferpace/inferpace/internal/mock/alloctest"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/mockserver/config"
)

func TestATokenAllocatesNothing(t *testing.T) {
	const tokens = 1000
	text := reply.Reply{IDs: make([]int, tokens), Text: strings.Repeat("\n", tokens)}
	for i := range int32(tokens) {
		text.Ends = append(text.Ends, i+1)
	}
	var out generate.Frames
	allocations := alloctest.Count(t, func() func() {
		p := newPrediction(request{}, time.Time{}, nil)
		p.begin(&generate.Job{Choices: []generate.Choice{{Reply: text}}}, "")
		enc, token := newEncoder(p), 0
		half := func() {
			for end := token + tokens/2; token < end; token++ {
				out.Reset()
				enc.Event(&out, generate.Delta{From: token, To: token + 1})
			}
		}
		half() // warms the buffers up
		return half
	})
	if want := "event: output\ndata: {\"chunk\":\"\\n\",\"index\":999}\n\n"; allocations != 0 || string(out.Bytes()) != want {
		t.Errorf("%v allocations, and %q", allocations, out.Bytes())
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"id":"a","input":{"prompt":"a","prompt_template":"{prompt}{prompt}","tps":"1e3","seed":1e300,"stop_sequences":",a"}}`)
	f.Add(`{"webhook":"http://hook.test:80/x","webhook_events_filter":["start"],"input":{"buffer_size":2,"output_method":"buffer"}}`)
	known := fields()
	f.Fuzz(func(t *testing.T, body string) {
		req, err := parseRequest([]byte(body), "", known, config.Cog{WebhookHosts: []string{"hook.test"}})
		if err != nil {
			return
		}
		if req.webhook != nil && !strings.EqualFold(req.webhook.url.Hostname(), "hook.test") {
			t.Errorf("%s may call %s", body, req.webhook.url)
		}
		if asked, err := req.inputs.generation(1 << 10); err == nil && len(asked.Prompts[0].Text) > 1<<10+len(body) {
			t.Errorf("%s grew to %d bytes", body, len(asked.Prompts[0].Text))
		}
		if _, err := json.Marshal(req.inputs); err != nil {
			t.Error(err)
		}
	})
}
