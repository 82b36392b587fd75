package openaiclient

import (
	"context"
	"net/url"

	"github.com/inferpace/inferpace/internal/tester/client/core"
)

// Models gives Probe and Model to the adapter of an API that is served beside OpenAI's.
type Models struct{ api openAI }

// NewModels reads the list of models of c's server.
func NewModels(c *core.Caller) Models { return Models{openAI{c}} }

// Route returns the URL of a route beside OpenAI's, such as "/rerank".
func (m Models) Route(name string) *url.URL { return m.api.route(name) }

// Probe is as in core.Adapter.
func (m Models) Probe(ctx context.Context) error { return m.api.Probe(ctx) }

// Model is as in core.Adapter.
func (m Models) Model(ctx context.Context) (string, error) { return m.api.Model(ctx) }
