package client

import (
	"testing"

	"github.com/inferpace/inferpace/internal/wire/apis"
)

func TestEveryAPIHasAClient(t *testing.T) {
	for _, name := range apis.Names() {
		if adapters[name] == nil {
			t.Errorf("%s has a row in internal/wire/apis but no client: write its adapter, and list it in adapters.go", name)
		}
	}
	for name := range adapters {
		if _, found := apis.Find(name); !found {
			t.Errorf("%s is listed in adapters.go but has no row in internal/wire/apis", name)
		}
	}
}
