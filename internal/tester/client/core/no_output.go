package core

// dropOutput takes out all that speaks of output, on an API that has none.
// The mock times such a request as a reply of one token, and a gateway may send a header for TTFT on every route.
func (x *Exchange) dropOutput() {
	x.Tokens.Output, x.Tokens.OutputSource, x.Tokens.ServerTotal = 0, "", 0
	x.Choices = nil
	x.TextHash = ""
	if s := x.Server; s != nil {
		s.FirstTokenMS, s.TTFTMS = nil, nil
		s.Writes, s.EventsMS, s.TextHash = 0, nil, ""
	}
}
