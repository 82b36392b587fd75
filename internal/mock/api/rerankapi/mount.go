// Package rerankapi serves vLLM's rerank and score routes. Each pair of texts is a prefill of its own.
package rerankapi

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/api/openaiapi"
	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// Mount adds the API's routes.
func Mount(e *echo.Echo, svc *generate.Service) {
	errors := openaiapi.Errors(svc)
	for _, path := range []string{"/rerank", "/v1/rerank", "/v2/rerank"} {
		e.POST(path, handler(svc, route{api: apis.Rerank, parse: parseRerank, write: writeRanking}), errors)
	}
	for _, path := range []string{"/score", "/v1/score"} {
		e.POST(path, handler(svc, route{api: apis.Score, parse: parseScore, write: writeScores}), errors)
	}
}

// route is what sets rerank and score apart.
type route struct {
	api   string
	parse func(body []byte) (*request, error)
	// write opens the reply, and adds all of it but the model, the usage and the timings.
	write func(out *jsonbuf.Buffer, job *generate.Job, r *request)
}

func handler(svc *generate.Service, to route) echo.HandlerFunc {
	return func(c echo.Context) error {
		var r *request
		translate := func(call *generate.Call) (asked generate.Request, err error) {
			r, err = to.parse(call.Body)
			if err == nil {
				call.SuggestID(r.RequestID)
				asked, err = r.translate(call, svc.Config().MaxChoices)
			}
			c.Response().Header().Set(echo.HeaderXRequestID, call.ID)
			return asked, err
		}
		respond := func(job *generate.Job) error { return to.respond(c, job, r) }
		return svc.Serve(generate.HTTP(c.Request()), generate.Exchange{API: to.api, Translate: translate, Respond: respond})
	}
}

// respond writes the reply before it awaits the job, so that the server's clock covers the work.
func (to route) respond(c echo.Context, job *generate.Job, r *request) error {
	size := r.replySize()
	if err := job.Reserve(generate.Extras{Encoded: size}); err != nil {
		return err
	}
	out := jsonbuf.New(size)
	to.write(&out, job, r)
	tokens := 0
	for _, choice := range job.Choices {
		tokens += choice.PromptTokens
	}
	out.Key("model").Quote(job.Model)
	out.Key("usage").Raw(`{"prompt_tokens":`).Int(tokens).Key("total_tokens").Int(tokens).Raw("}")
	result, err := job.Wait(c.Request().Context())
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, out.Key(timings.Key).Value(result.Timings).Raw("}").Bytes)
}

// replySize is about the most that the reply takes.
func (r *request) replySize() int {
	const fixedBytes, itemBytes = 2 << 10, 96
	size := fixedBytes + itemBytes*len(r.documents)
	if r.returnDocuments {
		for _, document := range r.documents {
			size += jsonbuf.EscapedSize(document)
		}
	}
	return size
}

func writeRanking(out *jsonbuf.Buffer, job *generate.Job, r *request) {
	scores := r.scores()
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	if r.topN > 0 {
		order = order[:min(r.topN, len(order))]
	}
	out.Raw(`{"id":`).Quote("rerank-" + job.ID).Key("results").Raw("[")
	for _, i := range order {
		out.Next().Raw(`{"index":`).Int(i)
		if r.returnDocuments {
			out.Key("document").Raw(`{"text":`).Quote(r.documents[i]).Raw("}")
		}
		out.Key("relevance_score").Float(scores[i]).Raw("}")
	}
	out.Raw("]")
}

func writeScores(out *jsonbuf.Buffer, job *generate.Job, r *request) {
	out.Raw(`{"object":"list"`).Key("id").Quote("score-" + job.ID).Key("created").Int(int(job.Arrived.Unix())).Key("data").Raw("[")
	for i, score := range r.scores() {
		out.Next().Raw(`{"object":"score","index":`).Int(i).Key("score").Float(score).Raw("}")
	}
	out.Raw("]")
}
