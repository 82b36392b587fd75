// Package hub reads files of Hugging Face repositories. It shares the cache and the variables of Hugging Face's own libraries.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	downloadTimeout = 5 * time.Minute
	maxDownload     = 256 << 20
)

// Kind is what a repository holds.
type Kind string

// The kinds, as the cache names them.
const (
	Model   Kind = "models"
	Dataset Kind = "datasets"
)

// ErrNoFile says that the hub has no such file.
var ErrNoFile = errors.New("status 404; check the name")

// Repository is one revision of a model or a dataset.
type Repository struct {
	kind           Kind
	name, revision string
}

var reference = regexp.MustCompile(`^(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\w[\w.-]*(?:/\w[\w.-]*)*))?$`)

// Parse reads OWNER/NAME, or OWNER/NAME@REVISION with a branch, a tag or a commit.
func Parse(kind Kind, text string) (Repository, bool) {
	parts := reference.FindStringSubmatch(text)
	if parts == nil {
		return Repository{}, false
	}
	return Repository{kind: kind, name: parts[1], revision: cmp.Or(parts[2], "main")}, true
}

func isCommit(text string) bool {
	return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == ""
}

func (r Repository) path(parts ...string) string {
	folder := string(r.kind) + "--" + strings.ReplaceAll(r.name, "/", "--")
	return filepath.Join(cacheFolder(), folder, filepath.Join(parts...))
}

// knownCommit is empty if the revision has yet to be looked up.
// One that is cached stays at its commit, so that a tokenizer matches its weights.
func (r Repository) knownCommit() string {
	if isCommit(r.revision) {
		return r.revision
	}
	if cached := lineOf(r.path("refs", r.revision)); isCommit(cached) {
		return cached
	}
	return ""
}

// Cached returns a file if the cache holds it.
func (r Repository) Cached(file string) ([]byte, bool) {
	commit := r.knownCommit()
	if commit == "" {
		return nil, false
	}
	data, err := os.ReadFile(r.path("snapshots", commit, file))
	return data, err == nil
}

// Download fetches a file of up to 256 MiB, and caches it if it passes check. A captive portal's page would not.
func (r Repository) Download(ctx context.Context, file string, check func([]byte) error) ([]byte, error) {
	if !filepath.IsLocal(file) {
		return nil, fmt.Errorf("%q is no path within a repository", file)
	}
	if isOffline() {
		return nil, fmt.Errorf("it is not in %s, and HF_HUB_OFFLINE forbids a download", cacheFolder())
	}
	known := r.knownCommit()
	commit := known
	if commit == "" {
		// Some mirrors name the commit only in reply to HEAD.
		_, newest, err := r.fetch(ctx, http.MethodHead, r.revision, file)
		if err != nil {
			return nil, err
		}
		commit = newest
	}
	data, _, err := r.fetch(ctx, http.MethodGet, cmp.Or(commit, r.revision), file)
	if err != nil {
		return nil, err
	}
	if err := check(data); err != nil {
		return nil, err
	}
	// A cache that cannot be written only costs another download.
	if commit != "" {
		storeErr := store(r.path("snapshots", commit, file), data)
		if storeErr == nil && known == "" {
			_ = store(r.path("refs", r.revision), []byte(commit))
		}
	}
	return data, nil
}

func (r Repository) fetch(ctx context.Context, method, revision, file string) (data []byte, commit string, err error) {
	name := r.name
	if r.kind != Model {
		name = string(r.kind) + "/" + name
	}
	address, err := url.JoinPath(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), name, "resolve", url.PathEscape(revision), file)
	if err != nil {
		return nil, "", errors.New("HF_ENDPOINT is not a URL")
	}
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, "", err
	}
	if key := token(); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: downloadTimeout}).Do(request)
	if err != nil {
		// Unwrapping drops the address, which after a redirect is signed.
		return nil, "", cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, "", ErrNoFile
	}
	if response.StatusCode != http.StatusOK {
		return nil, "", fmt.Errorf("status %d; check the name, and set HF_TOKEN if the model is gated or private", response.StatusCode)
	}
	// A large file is redirected to a store that does not know the commit.
	for hop := response; hop != nil; hop = hop.Request.Response {
		if named := hop.Header.Get("X-Repo-Commit"); isCommit(named) {
			commit = named
		}
	}
	data, err = io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, "", fmt.Errorf("it is larger than %d MiB", maxDownload>>20)
	}
	return data, commit, err
}
