package vectorclient_test

import (
	"slices"
	"testing"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/record"
)

func TestAReplyMustAnswerEveryInput(t *testing.T) {
	const vector, score = `{"embedding":[0.5]}`, `{"relevance_score":0}`
	for _, c := range []struct {
		api, extra, reply string
		kind              record.ErrorKind
		words             string
	}{
		{apis.Embeddings, "", `{"data":[` + vector + `,{"index":1,"embedding":"AAAA"}]}`, "", ""},
		{apis.Embeddings, `{"input":[7,8,9]}`, `{"data":[` + vector + `]}`, "", ""},
		{apis.Embeddings, "", `{"data":[` + vector + `]}`, record.KindTruncated, "1 of the 2 vectors"},
		{apis.Embeddings, "", `{"data":[]}`, record.KindEmpty, "no vectors"},
		{apis.Embeddings, "", `{"data":[` + vector + `,{"embedding":[]}]}`, record.KindMalformed, "empty"},
		{apis.Embeddings, "", `{"data":[` + vector + `,{"embedding":[null]}]}`, record.KindMalformed, "empty"},
		{apis.Embeddings, "", `{"data":[` + vector + `,{"index":0,"embedding":[1]}]}`, record.KindMalformed, "repeated"},
		{apis.Embeddings, "", `{"data":[` + vector + `,` + vector, record.KindMalformed, "other than JSON"},
		{apis.Embeddings, "", `{"error":{"message":"overloaded"}}`, record.KindServer, "overloaded"},
		{apis.Rerank, "", `{"results":[` + score + `,` + score + `]}`, "", ""},
		{apis.Rerank, "", `[{"index":1,"score":0.9},{"index":0,"score":0.1}]`, "", ""},
		{apis.Rerank, `{"top_n":1}`, `{"results":[` + score + `]}`, "", ""},
		{apis.Rerank, "", `{"results":[` + score + `]}`, record.KindTruncated, "1 of the 2 scores"},
		{apis.Rerank, "", `{"results":[` + score + `,{"index":2,"score":1}]}`, record.KindMalformed, "out of range"},
		{apis.Rerank, "", `{"results":[` + score + `,{"index":1}]}`, record.KindMalformed, "missing"},
	} {
		t.Run(c.reply, func(t *testing.T) {
			e, request := NewEndpoint(c.api), NewRequest()
			e.ExtraBody = c.extra
			request.Prompts = slices.Repeat(request.Prompts, 2)
			r := Play(t, e, request, Scripted(At(40, c.reply)))
			if c.kind != "" {
				WantFailure(t, r, c.kind, c.words)
				return
			}
			WantSuccess(t, r)
			Same(t, "e2e, events, choices and streamed", []any{r.E2EMS, len(r.EventsMS), len(r.Choices), r.Streamed}, []any{40, 0, 0, false})
		})
	}
}

func TestTheServersCountIsUsed(t *testing.T) {
	for usage, want := range map[string]record.Tokens{
		`{"prompt_tokens":9,"total_tokens":9}`: {Input: 9, InputSource: record.FromServer, NoOutput: true},
		`{"total_tokens":8}`:                   {Input: 8, InputSource: record.FromServer, NoOutput: true},
		`null`:                                 {Input: 1, InputSource: record.FromTokenizer, NoOutput: true},
	} {
		r := Play(t, NewEndpoint(apis.Embeddings), NewRequest(), Scripted(At(1, `{"data":[{"embedding":[1]}],"usage":`+usage+`}`)))
		Same(t, usage, r.Tokens, want)
	}
}
