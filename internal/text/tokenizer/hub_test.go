package tokenizer_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

// startHub serves one gated model, by a redirect as the real hub does, and counts requests.
func startHub(t *testing.T) (home string, requests *atomic.Int32) {
	t.Helper()
	home, requests = t.TempDir(), new(atomic.Int32)
	revisions := map[string]string{http.MethodHead: "main", http.MethodGet: commit}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch {
		case r.URL.Path == "/store":
			http.ServeFile(w, r, fixtures+"qwen.json")
		case r.URL.Path == "/org/model/resolve/"+revisions[r.Method]+"/tokenizer.json" && r.Header.Get("Authorization") == "Bearer secret":
			w.Header().Set("X-Repo-Commit", commit)
			http.Redirect(w, r, "/store", http.StatusFound)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(hub.Close)
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HOME": home, "HF_TOKEN": "secret", "HF_HUB_CACHE": "", "HUGGINGFACE_HUB_CACHE": "", "HF_HUB_OFFLINE": ""} {
		t.Setenv(name, value)
	}
	return home, requests
}

func TestDownloadsOnceIntoTheSharedCache(t *testing.T) {
	home, requests := startHub(t)
	load(t, "org/model")
	if tok := load(t, "org/model"); tok.Name() != "org/model" || requests.Load() != 4 {
		t.Errorf("%s took %d requests, want a HEAD, a GET and their redirects", tok.Name(), requests.Load())
	}
	if _, err := os.Stat(filepath.Join(home, "hub", "models--org--model", "snapshots", commit, "tokenizer.json")); err != nil {
		t.Error(err)
	}
}

func TestRefusalNamesTheFixAndNoSecret(t *testing.T) {
	startHub(t)
	_, err := tokenizer.Load(t.Context(), "org/other")
	if err == nil || !strings.Contains(err.Error(), "HF_TOKEN") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestNothingIsDownloadedUnlessNamed(t *testing.T) {
	_, requests := startHub(t)
	load(t, "")
	for _, missing := range []string{"tokenizer.json", "./org/model", "a/b/c", "org/.."} {
		if _, err := tokenizer.Load(t.Context(), missing); err == nil {
			t.Errorf("%s loaded", missing)
		}
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	if _, err := tokenizer.Load(t.Context(), "org/model"); err == nil || requests.Load() != 0 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestTheHabitsOfHuggingFacesClient(t *testing.T) {
	home, _ := startHub(t)
	if err := os.WriteFile(filepath.Join(home, "key"), []byte("secret\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for folder, variables := range map[string]map[string]string{
		"a/hub": {"HF_HOME": "~/a", "HF_TOKEN": " secret\r\n"},
		"b":     {"HUGGINGFACE_HUB_CACHE": "~/b", "HF_TOKEN": "", "HF_TOKEN_PATH": "~/key"},
	} {
		t.Run(folder, func(t *testing.T) {
			for name, value := range variables {
				t.Setenv(name, value)
			}
			load(t, "org/model@"+commit)
			if _, err := os.Stat(filepath.Join(home, folder, "models--org--model", "snapshots", commit, "tokenizer.json")); err != nil {
				t.Error(err)
			}
			t.Setenv("HF_HUB_OFFLINE", "1")
			load(t, "org/model@"+commit)
		})
	}
}
