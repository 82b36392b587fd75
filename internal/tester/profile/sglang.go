package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/internal/wire/timings"
)

// stageSteps is the default where stages are split. SGLang's scheduler fails on a split without a number of steps.
const stageSteps = 5

// adminKeyVariable is read by SGLang and by its own tools.
const adminKeyVariable = "SGLANG_ADMIN_API_KEY"

// isSGLang asks the server, since SGLang also speaks the OpenAI APIs. The mock counts as one, and splits stages as SGLang does.
func isSGLang(ctx context.Context, server *client.Client) bool {
	if apis.Traits(server.API()).NativeTo == "sglang" {
		return true
	}
	for _, route := range []string{"/server_info", "/get_server_info"} {
		answer, err := server.Control(ctx, http.MethodGet, route, nil)
		if err == nil && gjson.Get(answer.Body, "internal_states").Exists() {
			return true
		}
	}
	return false
}

func (p *Profiler) startSGLang(ctx context.Context, server *client.Client) (*Session, error) {
	o := p.options
	body := map[string]any{"activities": []string{"CPU", "GPU"}}
	if o.ByStage || o.Stage != both {
		body["profile_by_stage"] = true
		o.Steps = cmp.Or(o.Steps, stageSteps)
	}
	if o.Stage != both {
		body["profile_stages"] = []string{o.Stage}
	}
	if o.Steps > 0 {
		body["num_steps"] = o.Steps
	}
	if o.Prefix != "" {
		body["profile_prefix"] = o.Prefix
	}
	if o.Dir != "" {
		// The server has its own working folder.
		if absolute, err := filepath.Abs(o.Dir); err == nil && !strings.HasPrefix(o.Dir, "/") {
			o.Dir = absolute
		}
		body["output_dir"] = o.Dir
	}
	// Older releases take the usual key, and would refuse the admin's.
	answer, err := start(ctx, server, body)
	if isDenied(answer) && p.adminKey != "" {
		server, err = server.WithAdminKey(p.adminKey)
		if err != nil {
			return nil, errors.New(adminKeyVariable + " holds a control character")
		}
		answer, err = start(ctx, server, body)
	}
	if isDenied(answer) {
		return nil, fmt.Errorf("%w; set %s to the same key for the server and for inferpace", err, adminKeyVariable)
	}
	if err != nil {
		return nil, err
	}
	watched := watch(cmp.Or(answer.Header.Get(timings.ProfileDirHeader), o.Dir))
	watched.serverDefault = "SGLANG_TORCH_PROFILER_DIR, or else /tmp"
	watched.stage = o.Stage
	watched.required = p.launched == "mock" || p.launched == "sglang"
	return &Session{server: server, stopsItself: o.Steps > 0, folder: watched}, nil
}

func isDenied(answer client.Answer) bool {
	return answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden
}

// ofStage keeps the files of one stage, since most SGLang releases write both whatever they are asked.
// A file without a stage in its name is of the stage that a stop cut short.
func ofStage(files []string, stage string) []string {
	switch {
	case stage == decode && (slices.ContainsFunc(files, isPrefill) || slices.ContainsFunc(files, isDecode)):
		return slices.DeleteFunc(files, isPrefill)
	case stage == decode:
		return nil // decoding never began
	case stage == prefill && slices.ContainsFunc(files, isPrefill):
		return slices.DeleteFunc(files, func(file string) bool { return !isPrefill(file) })
	case stage == prefill:
		return slices.DeleteFunc(files, isDecode)
	}
	return files
}

func isPrefill(file string) bool { return hasMark(file, "EXTEND") || hasMark(file, prefill) }

func isDecode(file string) bool { return hasMark(file, "DECODE") || hasMark(file, decode) }

func hasMark(file, mark string) bool { return strings.Contains(filepath.Base(file), "-"+mark+".trace") }
