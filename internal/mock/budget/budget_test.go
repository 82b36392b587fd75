package budget

import (
	"strings"
	"testing"
)

func wantUsed(t *testing.T, b *Budget, held, pending int64) {
	t.Helper()
	if gotHeld, gotPending := b.Used(); gotHeld != held || gotPending != pending {
		t.Errorf("%d bytes held and %d pending, want %d and %d", gotHeld, gotPending, held, pending)
	}
}

func TestOnlyAnAccountThatIsAlonePassesTheLimit(t *testing.T) {
	b := New(100, 1)
	first, second := b.Open(), b.Open()
	if err := first.Reserve(150); err != nil {
		t.Errorf("alone: %v", err)
	}
	if err := second.Reserve(1); err == nil || !strings.Contains(err.Error(), "--max-held-bytes") {
		t.Errorf("beside another: %v", err)
	}
	second.Close()
	first.AddOwner()
	first.Close()
	wantUsed(t, b, 150, 0)
	first.Close()
	wantUsed(t, b, 0, 0)
}

func TestOnlyLargeBodiesArePending(t *testing.T) {
	b := New(100*SmallBody, 3*SmallBody)
	large, small, late := b.Open(), b.Open(), b.Open()
	if large.ReserveBody(2*SmallBody) != nil || large.ReserveBody(3*SmallBody) != nil || small.ReserveBody(SmallBody) != nil {
		t.Error("a body that fits was refused")
	}
	wantUsed(t, b, 4*SmallBody, 3*SmallBody)
	if err := late.ReserveBody(SmallBody + 1); err == nil || !strings.Contains(err.Error(), "--max-pending-bytes") {
		t.Errorf("a second large body: %v", err)
	}
	for _, a := range []*Account{large, small, late} {
		a.TakeTurn()
		a.EndDecoding()
	}
	wantUsed(t, b, 0, 0)
}
