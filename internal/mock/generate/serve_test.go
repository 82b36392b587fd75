package generate

import (
	"errors"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/inferpace/inferpace/internal/mock/budget"
)

func TestNoAdapterCanLeak(t *testing.T) {
	translate := func(*Call) (Request, error) { return ask(1000), nil } //nolint:unparam // it has the signature of Exchange.Translate
	refusal := errors.New("no")
	large := strings.Repeat(" ", 2*budget.SmallBody) // it takes a turn, and counts as pending
	transports := map[string]func(*testing.T, *Service, Exchange){
		"HTTP": func(t *testing.T, s *Service, x Exchange) {
			handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _ = s.Serve(HTTP(r), x) })
			post(t.Context(), s.Wrap(handler), "/", "", large)
		},
		"message": func(_ *testing.T, s *Service, x Exchange) { _ = s.Serve(message("", large), x) },
	}
	for name, c := range map[string]struct {
		translate func(*Call) (Request, error)
		respond   func(*Job) error
		outcome   string
	}{
		"Translate refuses": {func(*Call) (Request, error) { return Request{}, refusal }, nil, "refused"},
		"Translate panics":  {func(*Call) (Request, error) { panic("a bug") }, nil, "failed"},
		"Respond refuses":   {translate, func(*Job) error { return refusal }, "refused"},
		"Respond forgets":   {translate, func(*Job) error { return nil }, "failed"},
		"Respond panics":    {translate, func(*Job) error { panic("a bug") }, "failed"},
		"the background panics": {translate, func(j *Job) error {
			j.Background(func() { panic("a bug") })
			return nil
		}, "failed"},
	} {
		for transport, serve := range transports {
			t.Run(name+" on "+transport, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := newService(t, nil)
					func() {
						defer func() { _ = recover() }()
						serve(t, s, Exchange{API: "test", Translate: c.translate, Respond: c.respond})
					}()
					synctest.Wait()
					equal(t, "bytes reserved", reserved(s), 0)
					equal(t, "open jobs", s.Open(), 0)
					equal(t, "sequences in the engine", s.Stats().Running+s.Stats().Waiting, 0)
					equal(t, "requests booked", metric(t, s, "inferpace_requests_total", ""), 1)
					equal(t, "requests "+c.outcome, metric(t, s, "inferpace_requests_total", c.outcome), 1)
					for range runtime.GOMAXPROCS(0) { // A turn that was kept would block here.
						_ = s.Serve(message("", large), Exchange{Translate: translate, Respond: func(*Job) error { return refusal }})
					}
				})
			})
		}
	}
}

func TestALongStreamDoesNotKeepWhatItsAdapterDecoded(t *testing.T) {
	decoded := new([1 << 10]byte)
	watch := weak.Make(decoded)
	_ = newService(t, nil).Serve(message("", ""), Exchange{
		Translate: func(*Call) (Request, error) { return ask(1 + int(decoded[0])), nil },
		Respond: func(*Job) error {
			runtime.GC()
			equal(t, "freed while the reply is sent", watch.Value() == nil, true)
			return nil
		},
	})
}
