// Package profile drives a server's own profiler, so that it traces one stage of the measured requests.
package profile

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/wire/apis"
)

const (
	startTimeout = time.Minute
	// A server writes its trace before it answers a stop, which for a large model takes minutes.
	stopTimeout = 30 * time.Minute
)

// Load is how the traced requests begin. vLLM counts steps and not stages, so the stages must be worked out from it.
type Load struct {
	// Together is how many prompts are sent at once at the start.
	Together int
	// InputTokens, Images and OutputTokens are each prompt's. A length is 0 where it is not known, or varies.
	InputTokens, Images, OutputTokens int
	// Refilled says that more requests start as those end, and Staggered that they start at any time.
	Refilled, Staggered bool
}

// Profiler makes one trace, or one for each stage.
type Profiler struct {
	options Options
	load    Load
	// launched is the name of the backend that Launch was called for.
	launched string
	// adminKey opens SGLang's profiler.
	adminKey string
}

// New checks the options.
func New(options Options, api string, load Load) (*Profiler, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if options.Enabled() && apis.Traits(api).NoProfiler {
		return nil, settings.Invalid("profile", "cannot be used with --api %s, which has no route to a profiler", api)
	}
	return &Profiler{options: options, load: load, adminKey: os.Getenv(adminKeyVariable)}, nil
}

// Launch returns the arguments that turn on the profiler of a backend that is about to be started with userArgs.
func (p *Profiler) Launch(backend string, userArgs []string) (args []string, err error) {
	switch {
	case !p.options.Enabled():
		return nil, nil
	case backend == "triton" || backend == "llamacpp" || backend == "cog":
		return nil, settings.Invalid("profile", "cannot be used with %s, which has no profiler; vLLM, SGLang and the mock have", backend)
	case p.options.Dir == "":
		return nil, settings.Invalid("profile", "needs --profile-dir when inferpace starts the server")
	}
	p.options.Dir, err = filepath.Abs(p.options.Dir)
	if err != nil {
		return nil, err
	}
	p.launched = backend
	switch backend {
	case "mock":
		args = []string{"--profile-dir", p.options.Dir}
	case "sglang":
		p.adminKey = cmp.Or(argument(userArgs, "--admin-api-key"), p.adminKey, rand.Text())
	case "vllm":
		args, err = p.vllmArguments(userArgs)
		if err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(p.options.Dir, 0o755); err != nil {
		return nil, settings.Invalid("profile_dir", "cannot be made: %w", err)
	}
	return args, nil
}

// Env returns the variables that the backend named to Launch needs. A key is kept off its command line, which others can read.
func (p *Profiler) Env() map[string]string {
	if p.launched != "sglang" {
		return nil
	}
	return map[string]string{adminKeyVariable: p.adminKey}
}

// argument is the value of a flag's last use among a server's arguments. Underscores in its name count as dashes.
func argument(args []string, flag string) (value string) {
	for i, arg := range args {
		name, inline, assigns := strings.Cut(arg, "=")
		if strings.ReplaceAll(name, "_", "-") != flag {
			continue
		}
		value = inline
		if !assigns && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// Session is a profiler that is running. Its owner must call Stop.
type Session struct {
	server *client.Client
	// stopsItself says that the server may have stopped, and will then refuse to stop again.
	stopsItself bool
	folder      folder
}

// Start turns the server's profiler on. Call it after warm-up. It returns nil if no trace is asked for.
func (p *Profiler) Start(ctx context.Context, server *client.Client) (*Session, error) {
	if !p.options.Enabled() {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An interrupt must not cut the call short, or it would be unknown whether the profiler is on.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	if p.launched != "vllm" && isSGLang(ctx, server) {
		return p.startSGLang(ctx, server)
	}
	return p.startVLLM(ctx, server)
}

func start(ctx context.Context, server *client.Client, body map[string]any) (client.Answer, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return client.Answer{}, err
	}
	answer, err := server.Control(ctx, http.MethodPost, "/start_profile", encoded)
	if err == nil {
		return answer, nil
	}
	if answer.Missing() {
		return answer, fmt.Errorf("the server has no profiler: start vLLM with --profiler-config, or the mock with --profile-dir (%w)", err)
	}
	if answer.Status == 0 {
		// There was no answer, but the call may have arrived and left the profiler running.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
		defer cancel()
		_, _ = server.Control(ctx, http.MethodPost, "/stop_profile", nil)
	}
	return answer, fmt.Errorf("cannot start the server's profiler: %w", err)
}

// Stop turns the profiler off, even if ctx has ended, and says where the trace is. On a nil Session it does nothing.
func (s *Session) Stop(ctx context.Context) (*Trace, error) {
	if s == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	answer, err := s.server.Control(ctx, http.MethodPost, "/stop_profile", nil)
	stoppedAlready := s.stopsItself && answer.Status >= http.StatusBadRequest
	if err != nil && !stoppedAlready {
		return nil, fmt.Errorf("cannot stop the server's profiler, which may still be running: %w", err)
	}
	return s.folder.collect()
}
