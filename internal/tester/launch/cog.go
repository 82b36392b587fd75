package launch

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/backend"
)

const cogSlotsVariable = "COG_MAX_CONCURRENCY"

func cog() builtin {
	return builtin{
		name: "cog", summary: "Cog's server without Docker, on the folder that --model names (default: this one)",
		plan: planCog,
		traits: traits{
			slots:   cogSlots,
			apis:    apis.ServedBy("cog"),
			version: versionRoute{paths: []string{"/"}, field: "cog_version"},
		},
	}
}

func planCog(ctx context.Context, req backend.Request) (backend.Plan, error) {
	dir := cmp.Or(req.Model, ".")
	project, err := readCogProject(dir)
	if err != nil {
		return backend.Plan{}, err
	}
	python, err := findPython(ctx, "cog", "install it with `pip install cog`")
	if err != nil {
		return backend.Plan{}, err
	}
	line := newCommandLine(req.Args)
	at := address{host: reachable(line.ensure("--host", loopback)), port: req.Port}
	return backend.Plan{
		Command: append([]string{python, "-m", "cog.server.http"}, line.args...),
		URL:     at.url(), ReadyPath: apis.Traits(apis.Cog).ReadyPath, Env: project.environment(req.Port), Dir: dir,
	}, nil
}

// cogProject is what matters here of a cog.yaml.
type cogProject struct {
	Run, Predict string
	Concurrency  struct{ Max int }
}

func readCogProject(dir string) (project cogProject, err error) {
	path := filepath.Join(dir, "cog.yaml")
	content, err := os.ReadFile(path)
	if err != nil {
		return project, settings.Invalid("model", "must name a folder with a cog.yaml (%v); to test an image, run it with the exec backend", err)
	}
	if err := yaml.Unmarshal(content, &project); err != nil {
		return project, settings.Invalid("model", "has a %s that cannot be read: %v", path, err)
	}
	if slots, err := strconv.Atoi(os.Getenv(cogSlotsVariable)); err == nil {
		project.Concurrency.Max = slots
	}
	return project, nil
}

func cogSlots(dir string) int {
	project, _ := readCogProject(dir) // planCog reports it
	return max(project.Concurrency.Max, 1)
}

// environment is what `cog build` would put in the image. Since 0.17 the server no longer reads cog.yaml.
func (p cogProject) environment(port int) map[string]string {
	// cog-triton's predictor logs its timings only when told to.
	env := map[string]string{"PORT": strconv.Itoa(port), "LOG_PERFORMANCE_METRICS": "1"}
	if predictor := cmp.Or(p.Run, p.Predict); predictor != "" {
		env["COG_PREDICT_TYPE_STUB"] = predictor
	}
	if p.Concurrency.Max > 0 {
		env[cogSlotsVariable] = strconv.Itoa(p.Concurrency.Max)
	}
	return env
}
