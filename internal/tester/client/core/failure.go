package core

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/record"
)

const maxMessageLength = 500

var (
	errTimeout = errors.New("timed out")
	// pageTitle finds what matters in a proxy's error page.
	pageTitle = regexp.MustCompile(`(?i)<title>([^<]+)</title>`)
)

// recorded lets a Failure have the fields of a record.Error beside its method of that name.
type recorded = record.Error

// Failure is an error whose kind is known.
type Failure struct {
	recorded
	// TLS says that the server was reached, and that no TLS session could be agreed with it.
	TLS bool
	// param is the field that the server blamed apart from its message.
	param string
}

func (f *Failure) Error() string { return f.Message }

// Fail makes an error of the given kind.
func Fail(kind record.ErrorKind, format string, args ...any) error {
	return &Failure{recorded: record.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

// ServerError is an error object or string that came inside a successful status.
func ServerError(value gjson.Result) error {
	return Fail(record.KindServer, "%s", cmp.Or(MessageOf(value), value.Raw))
}

// ErrorEvent is an event named "error", whose data is JSON or plain words.
func ErrorEvent(data string) error {
	if ValidJSON(data) {
		return ServerError(gjson.Parse(data))
	}
	return Fail(record.KindServer, "%s", cmp.Or(data, "the server sent an error event"))
}

// IsError says whether the value of an "error" key reports one. Some servers send the key, empty, with every event.
func IsError(value gjson.Result) bool {
	if value.Type == gjson.String {
		return value.Str != ""
	}
	return value.IsObject() || value.Type == gjson.True
}

// MessageOf finds the words in any server's error shape.
func MessageOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if found := value.Get(path); found.Type == gjson.String && found.Str != "" {
			return found.Str
		}
	}
	return ""
}

// StatusOf returns the HTTP status that an error reports, or 0.
func StatusOf(err error) int {
	if known, ok := errors.AsType[*Failure](err); ok {
		return known.Status
	}
	return 0
}

// LacksRoute says that an error is a server's answer for a route that it does not have.
func LacksRoute(err error) bool { return Reply{Status: StatusOf(err)}.Missing() }

// refusal words a status that is not a success.
func refusal(res *http.Response, body string) error {
	message := strings.TrimPrefix(strings.TrimSpace(body), "data:")
	param := ""
	if ValidJSON(message) {
		param = cmp.Or(gjson.Get(message, "error.param").Str, gjson.Get(message, "param").Str)
		message = cmp.Or(MessageOf(gjson.Parse(message)), message)
	} else if title := pageTitle.FindStringSubmatch(message); title != nil {
		message = title[1]
	}
	status := strings.TrimSpace(fmt.Sprintf("%d %s", res.StatusCode, http.StatusText(res.StatusCode)))
	switch code := res.StatusCode; {
	case code == http.StatusNotFound, code == http.StatusMethodNotAllowed:
		status += fmt.Sprintf(" for %s %s", res.Request.Method, Shown(res.Request.URL))
	case code == http.StatusUnauthorized:
		status += " (see --api-key)"
	case code/100 == 3:
		location, _, _ := strings.Cut(res.Header.Get("Location"), "?")
		status += " to " + location + " (redirects are not followed: change --url)"
	}
	if message != "" {
		status += ": " + message
	}
	return &Failure{recorded: record.Error{Kind: record.KindStatus, Status: res.StatusCode, Message: status}, param: param}
}

// describe makes any error fit for a record.
func (c *Caller) describe(err error) *record.Error {
	described := record.Error{Kind: record.KindConnection, Message: err.Error()}
	if known, ok := errors.AsType[*Failure](err); ok {
		described = known.recorded
	} else if broken, ok := errors.AsType[*net.OpError](err); ok {
		// Without its port numbers, the message is the same for every request that met the same fate.
		described.Message = "the connection broke: " + broken.Err.Error()
	} else if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		described.Message = "the connection closed before the response was complete"
	}
	described.Message = c.tidy(described.Message)
	return &described
}

// Safe makes any error fit for the terminal.
func (c *Caller) Safe(err error) error {
	if err == nil {
		return nil
	}
	return &Failure{recorded: *c.describe(err)}
}

// tidy makes one short line, without secrets, of a server's text.
func (c *Caller) tidy(text string) string {
	text = c.secrets.Message(text)
	return printable.Line(text[:min(len(text), 16*maxMessageLength)], maxMessageLength)
}
