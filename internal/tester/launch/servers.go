package launch

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/wire/apis"
	"github.com/inferpace/inferpace/loadtest/backend"
)

func vllm() builtin {
	return builtin{
		name: "vllm", summary: "vllm serve, on the model that --model names",
		plan: planVLLM,
		traits: traits{
			apis:    apis.ServedBy("vllm"),
			version: versionRoute{paths: []string{"/version"}, field: "version"},
		},
	}
}

func planVLLM(ctx context.Context, req backend.Request) (backend.Plan, error) {
	line := newCommandLine(req.Args)
	startsWithModel := len(req.Args) > 0 && !isFlag(req.Args[0])
	named := startsWithModel || line.has("--model")
	switch {
	case !named && req.Model != "":
		line.args = slices.Insert(line.args, 0, req.Model)
	case !named && !line.has("--config"):
		return backend.Plan{}, settings.Invalid("model", "is needed by the vllm backend: give a Hugging Face name or a folder")
	}
	program, err := findProgram("vllm", "activate its environment, or install it with `pip install vllm`")
	if err != nil {
		return backend.Plan{}, err
	}
	at := line.listen("--host", "--port", req.Port)
	at.secure = line.has("--ssl-certfile")
	// Recent releases list every flag only when asked for all. Older ones refuse that, and list them in the usage.
	help, ok := helpOf(ctx, program, "serve", "--help=all")
	if !ok || !lists(help, "--port") {
		help, _ = helpOf(ctx, program, "serve", "--help")
	}
	if !line.has("--disable-log-stats") { // vLLM refuses the two together.
		line.enable(help, "--enable-per-request-metrics")
	}
	line.enable(help, "--enable-prompt-tokens-details")
	served, _ := line.value("--served-model-name")
	return backend.Plan{
		Command: append([]string{program, "serve"}, line.args...),
		URL:     at.url(), ReadyPath: readyPath, Model: served,
	}, line.err
}

func sglang() builtin {
	return builtin{
		name: "sglang", summary: "python -m sglang.launch_server, on the model that --model names",
		plan: planSGLang,
		traits: traits{
			// The native API comes first because only it carries the server's timings.
			apis:    apis.ServedBy("sglang"),
			version: versionRoute{paths: []string{"/server_info", "/get_server_info"}, field: "version"},
		},
	}
}

func planSGLang(ctx context.Context, req backend.Request) (backend.Plan, error) {
	line := newCommandLine(req.Args)
	named := line.has("--model-path", "--model")
	switch {
	case !named && req.Model != "":
		line.args = slices.Insert(line.args, 0, "--model-path", req.Model)
	case !named && !line.has("--config"):
		return backend.Plan{}, settings.Invalid("model", "is needed by the sglang backend: give a Hugging Face name or a folder")
	}
	python, err := findPython(ctx, "sglang", "install it with `pip install sglang`")
	if err != nil {
		return backend.Plan{}, err
	}
	at := line.listen("--host", "--port", req.Port)
	at.secure = line.has("--ssl-certfile")
	help, _ := helpOf(ctx, python, "-m", "sglang.launch_server", "--help")
	line.enable(help, "--enable-metrics", "--enable-cache-report")
	served, _ := line.value("--served-model-name")
	return backend.Plan{
		Command: append([]string{python, "-m", "sglang.launch_server"}, line.args...),
		URL:     at.url(), ReadyPath: readyPath, Model: served,
	}, line.err
}

func triton() builtin {
	return builtin{
		name: "triton", summary: "tritonserver; needs -- --model-repository DIR",
		plan: planTriton,
		traits: traits{
			apis:    apis.ServedBy("triton"),
			version: versionRoute{paths: []string{"/v2"}, field: "version"},
		},
	}
}

func planTriton(ctx context.Context, req backend.Request) (backend.Plan, error) {
	line := newCommandLine(req.Args)
	if !line.has("--model-repository", "--model-store") {
		return backend.Plan{}, settings.Invalid("backend", "triton needs its models: add -- --model-repository DIR")
	}
	program, err := findProgram("tritonserver", "run inferpace inside NVIDIA's tritonserver container, or start that container with the exec backend")
	if err != nil {
		return backend.Plan{}, err
	}
	ports, err := freePorts(2, req.Port)
	if err != nil {
		return backend.Plan{}, err
	}
	help, _ := helpOf(ctx, program, "--help")
	// Each service has a port of its own, and a build can lack a service or the flag for its address.
	listen := func(service string, free int) address {
		hostFlag, portFlag := "--"+service+"-address", "--"+service+"-port"
		if lists(help, hostFlag) {
			return line.listen(hostFlag, portFlag, free)
		}
		return address{host: loopback, port: line.port(portFlag, free)}
	}
	rest := listen("http", req.Port)
	plan := backend.Plan{URL: rest.url(), ReadyURL: rest.url() + apis.Traits(apis.Triton).ReadyPath}
	if apis.Traits(req.API).GRPC {
		plan.URL = listen("grpc", ports[0]).url()
	} else if lists(help, "--grpc-port") {
		listen("grpc", ports[0]) // Its default port may be taken.
	}
	if lists(help, "--metrics-port") {
		plan.MetricsURL = listen("metrics", ports[1]).url() + "/metrics"
	}
	// Triton's TTFT is in a histogram that is off by default.
	if lists(help, "--metrics-config") {
		line.ensure("--metrics-config", "histogram_latencies=true")
	}
	plan.Command = append([]string{program}, line.args...)
	return plan, line.err
}

func llamacpp() builtin {
	return builtin{
		name: "llamacpp", summary: "llama-server, on the GGUF file or Hugging Face repository that --model names",
		plan:   planLlamaCpp,
		traits: traits{apis: apis.ServedBy("llamacpp")},
	}
}

var huggingFaceRepository = regexp.MustCompile(`^\w[\w.-]*/[\w.-]+(:\w+)?$`)

func planLlamaCpp(ctx context.Context, req backend.Request) (backend.Plan, error) {
	line := newCommandLine(req.Args)
	_, statErr := os.Stat(req.Model)
	switch {
	case line.has("-m", "--model", "-hf", "-hfr", "--hf-repo", "-mu", "--model-url", "-dr", "--docker-repo", "--models-dir", "--models-preset"):
	case req.Model == "":
		return backend.Plan{}, settings.Invalid("model", "is needed by the llamacpp backend: give a GGUF file, or a Hugging Face repository that holds one")
	case statErr == nil:
		line.args = slices.Insert(line.args, 0, "--model", req.Model)
	case huggingFaceRepository.MatchString(req.Model) && !strings.HasSuffix(req.Model, ".gguf"):
		line.args = slices.Insert(line.args, 0, "--hf-repo", req.Model)
	default:
		return backend.Plan{}, settings.Invalid("model", "names no file: %q", req.Model)
	}
	program, err := findProgram("llama-server", "install llama.cpp, with `brew install llama.cpp`, `conda install -c conda-forge llama.cpp` or `winget install llama.cpp`")
	if err != nil {
		return backend.Plan{}, err
	}
	at := line.listen("--host", "--port", req.Port)
	at.secure = line.has("--ssl-cert-file")
	help, _ := helpOf(ctx, program, "--help")
	line.enable(help, "--metrics")
	// The route that tells the version can need a key.
	about, _ := helpOf(ctx, program, "--version")
	_, release, _ := strings.Cut(about, "version: ")
	release, _, _ = strings.Cut(release, "\n")
	return backend.Plan{
		Command: append([]string{program}, line.args...),
		URL:     at.url(), ReadyPath: readyPath, Version: release,
	}, line.err
}
