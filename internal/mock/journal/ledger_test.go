package journal

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/wire/attempts"
)

func TestAReaderGetsEachAttemptOnceOrIsToldOfItsLoss(t *testing.T) {
	const added = 1000
	l := NewLedger()
	next := l.Read(-1, false).Next
	for i := range added {
		l.End(nil, attempts.Attempt{ID: strconv.Itoa(i), Blocks: make([]byte, 16<<10)})
	}
	seen, lost := 0, 0
	for more := true; more; {
		page := l.Read(next, false)
		lost += page.Lost
		for _, a := range page.Attempts {
			if a.ID != strconv.Itoa(lost+seen) {
				t.Fatalf("got attempt %s after %d lost and %d seen", a.ID, lost, seen)
			}
			seen++
		}
		next, more = page.Next, page.More
	}
	if lost == 0 || seen == 0 || lost+seen != added {
		t.Errorf("%d lost and %d seen of %d", lost, seen, added)
	}
}

func TestAttemptsAreKeptOnlyWhileSomeoneReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLedger()
		if l.Watched() {
			t.Error("watched before any reading")
		}
		l.Read(-1, false)
		l.End(nil, attempts.Attempt{})
		if !l.Watched() {
			t.Error("not watched after a reading")
		}
		time.Sleep(watchedFor)
		if l.Watched() || l.Read(0, false).Lost != 1 {
			t.Error("an attempt outlived its reader")
		}
	})
}

func TestUnknownRoutesAreBounded(t *testing.T) {
	l := NewLedger()
	for i := range mostRoutes + 10 {
		l.AddUnknownRoute("GET", "/"+strconv.Itoa(i))
	}
	l.AddUnknownRoute("GET", "/0")
	routes := l.Read(-1, false).UnknownRoutes
	if len(routes) != mostRoutes+1 || routes["GET /0"] != 2 || routes[OtherRoutes] != 10 {
		t.Errorf("%v", routes)
	}
}
