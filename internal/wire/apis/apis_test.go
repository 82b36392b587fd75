package apis

import (
	"slices"
	"testing"
)

func TestRowsAreSound(t *testing.T) {
	seen := map[string]bool{}
	for _, api := range table {
		if api.Name == "" || seen[api.Name] {
			t.Errorf("the name %q is empty, or has two rows", api.Name)
		}
		seen[api.Name] = true
		if api.NativeTo != "" && !slices.Contains(api.Backends, api.NativeTo) {
			t.Errorf("%s is native to %s, which is not among its backends", api.Name, api.NativeTo)
		}
	}
}

func TestABackendsDefaultIsItsOwnAPI(t *testing.T) {
	for backend, want := range map[string]string{"mock": Chat, "vllm": Chat, "llamacpp": Chat, "sglang": SGLang, "triton": Triton, "cog": Cog} {
		if got := ServedBy(backend); len(got) == 0 || got[0] != want {
			t.Errorf("%s serves %v, want %s first", backend, got, want)
		}
	}
}

func TestChoice(t *testing.T) {
	for want, names := range map[string][]string{"": nil, "a": {"a"}, "a or b": {"a", "b"}, "a, b or c": {"a", "b", "c"}} {
		if got := Choice(names); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
