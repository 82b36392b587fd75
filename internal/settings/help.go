package settings

import (
	"strings"

	"github.com/inferpace/inferpace/internal/wire/apis"
)

// helpLists fills in the lists that a help tag names in braces, since a tag cannot be computed.
var helpLists = strings.NewReplacer(
	"{apis}", apis.Choice(apis.Names()),
	"{mock-apis}", apis.Choice(apis.WithOutput(apis.ServedBy("mock"))),
)
