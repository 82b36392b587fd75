package tokenizer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	downloadTimeout = 5 * time.Minute
	maxDownload     = 256 << 20
)

func isRepository(name string) bool {
	return regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?$`).MatchString(name) && !strings.HasSuffix(name, ".json")
}

func isCommit(text string) bool {
	return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == ""
}

// fromHub shares the cache and the variables of Hugging Face's own libraries.
func fromHub(ctx context.Context, name string) ([]byte, error) {
	userHome, _ := os.UserHomeDir()
	if userHome == "" {
		userHome = os.TempDir()
	}
	caches := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(userHome, ".cache"))
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(caches, "huggingface"))
	hub := cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(home, "hub"))
	repository := filepath.Join(hub, "models--"+strings.ReplaceAll(name, "/", "--"))
	ref := filepath.Join(repository, "refs", "main")
	snapshot := func(commit string) string { return filepath.Join(repository, "snapshots", commit, fileName) }

	// A model that is cached stays at its commit, so that the tokenizer matches its weights.
	cached := lineOf(ref)
	if data, err := os.ReadFile(snapshot(cached)); err == nil && isCommit(cached) {
		return data, nil
	}
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return nil, fmt.Errorf("%s is not a file or folder, is not in %s, and HF_HUB_OFFLINE forbids a download", name, hub)
	}
	remote := remote{name: name, token: cmp.Or(os.Getenv("HF_TOKEN"), lineOf(filepath.Join(home, "token")))}
	data, commit, err := remote.download(ctx, cached)
	if err != nil {
		return nil, fmt.Errorf("%s is not a file or folder, and Hugging Face did not give its %s: %w", name, fileName, err)
	}
	// A cache that cannot be written only costs another download.
	if commit != "" {
		storeErr := store(snapshot(commit), data)
		if storeErr == nil && commit != cached {
			_ = store(ref, []byte(commit))
		}
	}
	return data, nil
}

// lineOf is the text of a small file, and empty if there is none.
func lineOf(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// remote is a repository on the hub.
type remote struct{ name, token string }

// download fetches the file at a commit, or else at the newest, which it returns if the hub tells it.
func (r remote) download(ctx context.Context, commit string) ([]byte, string, error) {
	if !isCommit(commit) {
		// Some mirrors name the commit only in reply to HEAD.
		_, newest, err := r.fetch(ctx, http.MethodHead, "main")
		if err != nil {
			return nil, "", err
		}
		commit = newest
	}
	data, _, err := r.fetch(ctx, http.MethodGet, cmp.Or(commit, "main"))
	if err == nil && !json.Valid(data) {
		err = errors.New("the reply is not JSON")
	}
	return data, commit, err
}

func (r remote) fetch(ctx context.Context, method, revision string) (data []byte, commit string, err error) {
	address, err := url.JoinPath(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), r.name, "resolve", revision, fileName)
	if err != nil {
		return nil, "", errors.New("HF_ENDPOINT is not a URL")
	}
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, "", err
	}
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: downloadTimeout}).Do(request)
	if err != nil {
		// Unwrapping drops the address, which after a redirect is signed.
		return nil, "", cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, "", fmt.Errorf("status %d; check the name, and set HF_TOKEN if the model is gated or private", response.StatusCode)
	}
	// A large file is redirected to a store that does not know the commit.
	for hop := response; hop != nil; hop = hop.Request.Response {
		if named := hop.Header.Get("X-Repo-Commit"); isCommit(named) {
			commit = named
		}
	}
	data, err = io.ReadAll(io.LimitReader(response.Body, maxDownload))
	return data, commit, err
}

// store writes a whole file or none, since another process may be reading the cache.
func store(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, writeErr := partial.Write(data)
	closeErr := partial.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		return err
	}
	if err := os.Chmod(partial.Name(), 0o644); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
