package launch

import (
	"context"
	"errors"
	"slices"

	"github.com/inferpace/inferpace/loadtest/backend"
)

// readyPath is the ready route of a server whose API names no other.
const readyPath = "/health"

// builtin is a backend of our own. It writes the same plan as a plugin does.
type builtin struct {
	name, summary string
	plan          func(context.Context, backend.Request) (backend.Plan, error)
	traits
}

// traits is what we know of a built-in backend beyond its plan. The zero value describes any other.
type traits struct {
	// apis lists what the server speaks, the default first. Nil allows any.
	apis    []string
	version versionRoute
	// withheldEnv names the tester's variables that would mean something else to the server.
	withheldEnv []string
	// usageExitCode is how the server ends when its arguments are wrong, or 0 where that is not certain.
	usageExitCode int
	// slots is how many requests the server of a model takes at once, where it refuses any more.
	slots func(model string) int
	// takesCommand marks exec, whose arguments begin with the program, and which may be told its URL.
	takesCommand bool
	// givenPort says that the command is known to hold {port}.
	givenPort bool
	// alsoReady is asked once the server's ready route has answered.
	alsoReady func(context.Context, backend.Plan) error
	// replicas is the size of a fleet of mocks, which print where they listen.
	replicas int
}

func builtins() []builtin {
	return []builtin{mock(), vllm(), sglang(), triton(), llamacpp(), cog(), anyCommand()}
}

func (b builtin) Name() string { return b.name }

func (b builtin) Plan(ctx context.Context, req backend.Request) (backend.Plan, error) {
	return b.plan(ctx, req)
}

func traitsOf(b backend.Backend) traits {
	known, _ := b.(builtin)
	return known.traits
}

// Defaults says what is known of a backend before it plans: the API that it speaks unless the user chooses,
// and the most requests that it takes at once. Each is zero where only the plan or the server can tell.
func Defaults(b backend.Backend, model string) (api string, slots int) {
	t := traitsOf(b)
	if t.slots != nil {
		slots = t.slots(model)
	}
	return t.defaultAPI(), slots
}

// defaultAPI is empty for a backend that may speak any.
func (t traits) defaultAPI() string {
	if len(t.apis) == 0 {
		return ""
	}
	return t.apis[0]
}

// hint adds the likely cause to a reason for not being ready.
func (t traits) hint(reason error) string {
	if t.takesCommand && !t.givenPort && errors.Is(reason, errNothingListens) {
		return "; a command that takes no port from {port} or $PORT needs --url"
	}
	return ""
}

// arguments puts the tester's own before the user's first flag, after a program or a model.
// The result is never nil, so that a plugin always reads a list.
func (t traits) arguments(extra, user []string) []string {
	at := slices.IndexFunc(user, isFlag)
	if at < 0 || t.takesCommand {
		at = len(user)
	}
	return append([]string{}, slices.Concat(user[:at], extra, user[at:])...)
}
