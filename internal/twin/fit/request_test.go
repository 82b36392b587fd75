package fit

import "testing"

func TestAMissIsNotTakenForThePlannedHit(t *testing.T) {
	hit := &request{prompt: 100, serverPrompt: 100, repeats: 80, serverCached: new(80)}
	miss := &request{prompt: 100, serverPrompt: 100, repeats: 80}
	if reported := estimateCached([]*request{hit, miss}); !reported || hit.cached != 80 || miss.cached != 0 {
		t.Errorf("reported is %v, with %d and %d tokens cached; want true, 80 and 0", reported, hit.cached, miss.cached)
	}
}
