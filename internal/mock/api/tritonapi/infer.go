package tritonapi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/mock/generate"
	"github.com/inferpace/inferpace/internal/wire/kserve"
)

func (a *API) infer(c echo.Context, call *generate.Call, m *model) error {
	if a.settings.Policy == "decoupled" {
		return call.Refuse(withStatus(http.StatusNotImplemented, "HTTP end point doesn't support models with decoupled transaction policy"))
	}
	request, err := parseInfer(call, c.Request().Header)
	if err != nil {
		return m.refuse(call, err)
	}
	in, err := a.start(call, m, request)
	if err != nil {
		return err
	}
	response, err := in.whole(c.Request().Context())
	if err != nil {
		return err
	}
	header, binary := response.MarshalInfer(request)
	c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(len(header)+len(binary)))
	if len(binary) == 0 {
		return c.JSONBlob(http.StatusOK, header)
	}
	c.Response().Header().Set(kserve.HeaderLength, strconv.Itoa(len(header)))
	return c.Blob(http.StatusOK, echo.MIMEOctetStream, append(header, binary...))
}

func parseInfer(call *generate.Call, header http.Header) (*kserve.InferRequest, error) {
	if encoding := header.Get(echo.HeaderContentEncoding); encoding != "" {
		if err := cmp.Or(call.Inflate(encoding), call.CheckShape()); err != nil {
			return nil, err
		}
	}
	request, err := kserve.ParseInfer(call.Body, header.Get(kserve.HeaderLength))
	if err != nil {
		return nil, badRequest(err)
	}
	return request, nil
}
