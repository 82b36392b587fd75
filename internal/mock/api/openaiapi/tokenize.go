package openaiapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/mock/jsonbuf"
	"github.com/inferpace/inferpace/internal/mock/reply"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
	"github.com/inferpace/inferpace/openai"
)

// tokenizerRequest is the body of /tokenize, which has a prompt or messages, and of /detokenize, which has tokens.
type tokenizerRequest struct {
	toolFields
	Model           string           `json:"model"`
	Prompt          *string          `json:"prompt"`
	Messages        []openai.Message `json:"messages"`
	ReturnTokenStrs bool             `json:"return_token_strs"`
	Tokens          []int            `json:"tokens"`
}

func (a *api) readTokenizerRequest(c echo.Context) (request tokenizerRequest, model config.Model, err error) {
	body, err := a.svc.ReadBody(c.Request())
	if err == nil {
		err = decode(body, &request)
	}
	if err == nil {
		model, err = a.svc.Model(request.Model)
	}
	return request, model, err
}

// tokenBytes is the memory that a token takes on its way out as JSON.
const tokenBytes = 16

func checkTokenizable(text string, model config.Model) error {
	if most := max(1<<20, mostBytesPerToken*model.MaxModelLen); len(text) > most {
		return invalid("prompt", "The text has %d bytes, and the limit is %d, which grows with --max-model-len.", len(text), most)
	}
	return nil
}

func (a *api) tokenize(c echo.Context) error {
	request, model, err := a.readTokenizerRequest(c)
	if err != nil {
		return err
	}
	text, mediaTokens := settings.ValueOr(request.Prompt, ""), 0
	if request.Prompt == nil && request.Messages == nil {
		return malformed("prompt", "`prompt` or `messages` is required.")
	}
	if request.Prompt == nil {
		prompt, err := render("messages", request.Messages, request.Tools, reply.Spec{})
		if err != nil {
			return err
		}
		text, mediaTokens = prompt.Text, len(prompt.Media)*model.ImageTokens
	}
	if err := checkTokenizable(text, model); err != nil {
		return err
	}
	ids := a.svc.Tokenizer().Encode(text)
	if err := generate.Reserve(c.Request(), len(text)+tokenBytes*len(ids)); err != nil {
		return err
	}
	var out jsonbuf.Buffer
	out.Raw(`{"count":`).Int(len(ids) + mediaTokens).Key("max_model_len").Int(model.MaxModelLen).Key("tokens").Ints(ids)
	out.Key("token_strs")
	if request.ReturnTokenStrs {
		tokens := reply.Of(a.svc.Tokenizer(), ids)
		out.Raw("[")
		for i := range ids {
			out.Next().Quote(tokens.Slice(i, i+1))
		}
		out.Raw("]")
	} else {
		out.Raw("null")
	}
	return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, out.Raw("}").Bytes)
}

func (a *api) detokenize(c echo.Context) error {
	request, _, err := a.readTokenizerRequest(c)
	if err != nil {
		return err
	}
	if request.Tokens == nil {
		return malformed("tokens", "`tokens` is required.")
	}
	// A long token takes far fewer bytes to name than to spell.
	size, most := 0, int(a.svc.Config().MaxBodyBytes)
	for _, id := range request.Tokens {
		size += len(a.svc.Tokenizer().Bytes(id))
	}
	if size > most {
		return invalid("tokens", "The text would have %d bytes, and the limit is %d (--max-body-bytes).", size, most)
	}
	if err := a.checkVocabulary("tokens", request.Tokens); err != nil {
		return err
	}
	if err := generate.Reserve(c.Request(), 2*size); err != nil {
		return err
	}
	out := jsonbuf.New(size + len(`{"prompt":""}`))
	return c.JSONBlob(http.StatusOK, out.Raw(`{"prompt":`).Quote(a.svc.Tokenizer().Decode(request.Tokens)).Raw("}").Bytes)
}
