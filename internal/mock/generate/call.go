package generate

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/mock/journal"
	"github.com/inferpace/inferpace/internal/mock/metrics"
	"github.com/inferpace/inferpace/internal/spec/bound"
)

// Call is a request that has passed the checks that all APIs share. Either Start or Refuse it.
type Call struct {
	// ID is the client's request id, or a fresh one.
	ID      string
	Arrived time.Time
	// Body is dropped by Start, so that a long stream does not hold it.
	Body []byte

	service    *Service
	api, model string
	header     http.Header
	wire       *wire // nil unless the call came over HTTP
	overrides  overrides
	share      share
	// job is set by Start.
	job *Job
}

// Accept checks a request's key, size and overrides, and reads its body, which need not be JSON.
// The request must have come through Wrap. The api names its route in logs, as the tester's --api does.
func (s *Service) Accept(r *http.Request, api string) (*Call, error) {
	c := s.newCall(r.Header, api)
	err := s.admissible(r.Header)
	if err == nil {
		err = c.readBody(r)
	}
	if err == nil {
		err = c.readOverrides()
	}
	return c.accepted(err)
}

// Receive reads a message of a transport other than HTTP. Admit or Refuse the call, and Close it in the end.
func (s *Service) Receive(message io.Reader, size int64, header http.Header, api string) (*Call, error) {
	c := s.newCall(header, api)
	if err := c.receive(message, size); err != nil {
		defer c.Close()
		return c.accepted(err)
	}
	c.Arrived = time.Now()
	return c, nil
}

// Admit applies Accept's checks to a received call whose body has been decoded. It refuses a call that fails them.
func (c *Call) Admit() error {
	c.Body = nil
	_, err := c.accepted(cmp.Or(c.service.admissible(c.header), c.readOverrides()))
	return err
}

// Close ends the handler's part in a call. Wrap does so for HTTP.
func (c *Call) Close() {
	c.share.release()
	c.share.leave()
}

func (s *Service) newCall(header http.Header, api string) *Call {
	c := &Call{service: s, api: api, header: header, share: share{of: s.capacity}, Arrived: time.Now()}
	c.share.users.Store(1)
	return c
}

func (c *Call) accepted(err error) (*Call, error) {
	c.ID = cmp.Or(c.overrides.ID, c.header.Get("X-Request-Id"))
	if len(c.ID) > bound.NameBytes {
		c.ID, err = "", cmp.Or[error](err, Errorf(Invalid, "The request id is longer than %d bytes.", bound.NameBytes))
	}
	if err != nil {
		return nil, c.Refuse(err)
	}
	c.ensureID()
	return c, nil
}

func (c *Call) ensureID() {
	if c.ID == "" {
		var random [16]byte
		_, _ = rand.Read(random[:]) // it never fails
		c.ID = hex.EncodeToString(random[:])
	}
}

// SuggestID takes an id from the API's own inputs, unless the header or the overrides gave one.
func (c *Call) SuggestID(id string) {
	isPlain := !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
	if id != "" && len(id) <= bound.NameBytes && isPlain && c.overrides.ID == "" && c.header.Get("X-Request-Id") == "" {
		c.ID = id
	}
}

// Refuse books a refusal, and returns err.
func (c *Call) Refuse(err error) error {
	c.Body = nil
	c.ensureID()
	c.share.release()
	c.book(journal.Request{Error: err.Error()}, metrics.Refused)
	return err
}

func (c *Call) book(entry journal.Request, outcome metrics.Outcome) {
	s := c.service
	entry.ID, entry.API, entry.Model, entry.Arrived = c.ID, c.api, c.model, c.Arrived
	entry.Header, entry.Outcome = c.header, string(outcome)
	s.metrics.Ended(outcome)
	s.history.Add(entry)
	if outcome != metrics.Succeeded {
		s.log.Debug("request "+entry.Outcome, "id", c.ID, "api", c.api, "error", entry.Error)
	}
}

func (s *Service) admissible(header http.Header) error {
	if err := s.Authorize(header); err != nil {
		return err
	}
	switch {
	case s.draining.Load():
		return Errorf(NotReady, "The server is shutting down.")
	case !s.Ready():
		err := Errorf(NotReady, "The model is still loading.")
		err.RetryAfter = time.Until(s.readyAt)
		return err
	}
	return nil
}

// Authorize checks the API key, if the server has one.
func (s *Service) Authorize(header http.Header) error {
	if key := s.config.Load().APIKey; key != "" && !HasKey(header, key) {
		return Errorf(Unauthorized, "Unauthorized")
	}
	return nil
}

// HasKey reports whether the Authorization header carries key.
func HasKey(header http.Header, key string) bool {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	known := strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "Token")
	return known && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(key)) == 1
}
