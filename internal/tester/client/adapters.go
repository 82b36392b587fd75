package client

import (
	"github.com/inferpace/inferpace/internal/tester/client/anthropicclient"
	"github.com/inferpace/inferpace/internal/tester/client/cogclient"
	"github.com/inferpace/inferpace/internal/tester/client/core"
	"github.com/inferpace/inferpace/internal/tester/client/openaiclient"
	"github.com/inferpace/inferpace/internal/tester/client/sglangclient"
	"github.com/inferpace/inferpace/internal/tester/client/tritonclient"
	"github.com/inferpace/inferpace/internal/tester/client/vectorclient"
	"github.com/inferpace/inferpace/internal/wire/apis"
)

// adapters has a line for each row in the table of APIs.
var adapters = map[string]func(*core.Caller) (core.Adapter, error){
	apis.Chat:        openaiclient.NewChat,
	apis.Completions: openaiclient.NewCompletions,
	apis.Responses:   openaiclient.NewResponses,
	apis.Anthropic:   anthropicclient.New,
	apis.Embeddings:  vectorclient.NewEmbeddings,
	apis.Rerank:      vectorclient.NewRerank,
	apis.Triton:      tritonclient.NewHTTP,
	apis.TritonGRPC:  tritonclient.NewGRPC,
	apis.SGLang:      sglangclient.New,
	apis.Cog:         cogclient.NewCog,
	apis.Replicate:   cogclient.NewReplicate,
}
