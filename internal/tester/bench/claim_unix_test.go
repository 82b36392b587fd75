//go:build unix

package bench

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/loadtest/plan"
)

func TestOnlyOneRunAtATimeGetsAFolder(t *testing.T) {
	p := plan.Plan{Out: filepath.Join(t.TempDir(), "run")}
	_, tidy, err := MakeFolder(p)
	if err != nil {
		t.Fatal(err)
	}
	// The first run has written nothing yet, as while its server starts.
	if _, _, err := MakeFolder(p); err == nil || !strings.Contains(err.Error(), "in use by another run") {
		t.Errorf("the second run got %v", err)
	}
	if !exists(p.Out) {
		t.Error("the second run removed the first one's folder")
	}
	tidy()
	_, tidy, err = MakeFolder(p)
	if err != nil {
		t.Fatalf("after the first run gave up: %v", err)
	}
	tidy()
}
