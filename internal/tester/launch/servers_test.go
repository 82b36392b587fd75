//go:build unix

package launch

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/settings"
)

func TestBuiltInCommandLines(t *testing.T) {
	const (
		here         = " --host 127.0.0.1 --port P"
		vllmHelp     = "--port --enable-per-request-metrics, --no-enable-per-request-metrics --enable-prompt-tokens-details"
		tritonHelp   = "--http-address --grpc-address --metrics-address --grpc-port --metrics-port"
		tritonListen = " --http-address 127.0.0.1 --http-port P --grpc-address 127.0.0.1 --grpc-port P --metrics-address 127.0.0.1 --metrics-port P"
	)
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("m.gguf", nil, 0o600), os.WriteFile("cog.yaml", []byte("predict: p.py:P"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		backend, help string
		opts          Options
		want, api     string
		model         string
	}{
		{backend: "mock", opts: Options{Args: []string{"--tps", "9"}}, want: "inferpace serve --tps 9" + here, api: "openai-chat"},
		{backend: "mock", opts: Options{API: "triton-grpc", Args: []string{"--port=0"}}, want: "inferpace serve --port=0 --host 127.0.0.1 --port P --grpc-port P", api: "triton-grpc"},
		{
			backend: "vllm", help: vllmHelp, opts: Options{Model: "org/m"}, api: "openai-chat", model: "org/m",
			want: "vllm serve org/m" + here + " --enable-per-request-metrics --enable-prompt-tokens-details",
		},
		{backend: "vllm", help: "--port --enable-per-request-metrics-v2", opts: Options{Model: "m"}, want: "vllm serve m" + here, api: "openai-chat", model: "m"},
		{
			backend: "vllm", help: vllmHelp, api: "openai-chat", model: "short",
			opts: Options{ExtraArgs: []string{"--ours"}, Args: []string{"m", "--served_model_name", "short", "--disable-log-stats", "--no-enable-prompt-tokens-details"}},
			want: "vllm serve m --ours --served_model_name short --disable-log-stats --no-enable-prompt-tokens-details" + here,
		},
		{
			backend: "sglang", help: "--enable-metrics --enable-cache-report", opts: Options{Model: "m"}, api: "sglang", model: "m",
			want: "python3 -m sglang.launch_server --model-path m" + here + " --enable-metrics --enable-cache-report",
		},
		{backend: "triton", help: tritonHelp, opts: Options{Args: []string{"--model-repository=r"}}, want: "tritonserver --model-repository=r" + tritonListen, api: "triton"},
		{backend: "triton", help: "--metrics-config", opts: Options{Args: []string{"--model-store=r"}}, want: "tritonserver --model-store=r --http-port P --metrics-config histogram_latencies=true", api: "triton"},
		{backend: "triton", opts: Options{API: "triton-grpc", Args: []string{"--model-store=r"}}, want: "tritonserver --model-store=r --http-port P --grpc-port P", api: "triton-grpc"},
		{backend: "llamacpp", help: "--metrics", opts: Options{Model: "m.gguf"}, want: "llama-server --model m.gguf" + here + " --metrics", api: "openai-chat", model: "m.gguf"},
		{backend: "llamacpp", opts: Options{Model: "org/m:Q4_0"}, want: "llama-server --hf-repo org/m:Q4_0" + here, api: "openai-chat", model: "org/m:Q4_0"},
		{backend: "cog", want: "python3 -m cog.server.http --host 127.0.0.1", api: "cog"},
	} {
		t.Run(test.backend, func(t *testing.T) {
			t.Setenv("PATH", filepath.Dir(installed(t, strings.Fields(test.want)[0])))
			t.Setenv("HELP", test.help)
			b, err := Find(test.backend)
			if err != nil {
				t.Fatal(err)
			}
			server := mustStart(t, b, test.opts)
			got := regexp.MustCompile(`\d{4,5}`).ReplaceAllString(strings.Join(server.Info.Command, " "), "P")
			if got != test.want || server.API != test.api || server.Model != test.model {
				t.Errorf("got  %s (%s, %q)\nwant %s (%s, %q)", got, server.API, server.Model, test.want, test.api, test.model)
			}
			if test.backend != "mock" && server.Info.Version != "1.2" {
				t.Errorf("the version is %q", server.Info.Version)
			}
		})
	}
}

func TestTheMockInheritsOnlyWhatMeansTheSame(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(installed(t, "inferpace")))
	t.Setenv("INFERPACE_CONFIG", "bench.yaml")
	t.Setenv("INFERPACE_TPS", "77")
	var log strings.Builder
	server := mustStart(t, mock(), Options{Log: &log, Env: map[string]string{"SHOW": "INFERPACE_CONFIG INFERPACE_TPS"}})
	if err := server.Stop(); err != nil || !strings.Contains(log.String(), "INFERPACE_CONFIG is \"\"\nINFERPACE_TPS is \"77\"") {
		t.Errorf("got %v, and the log %q", err, &log)
	}
}

func TestCogIsToldWhatItsImageWouldSay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cog.yaml")
	if err := os.WriteFile(path, []byte("build: {gpu: true}\nrun: run.py:Runner\nconcurrency: {max: 8}"), 0o600); err != nil {
		t.Fatal(err)
	}
	project, err := readCogProject(filepath.Dir(path))
	env := project.environment(1)
	delete(env, "PORT")
	if err != nil || env["COG_PREDICT_TYPE_STUB"] != "run.py:Runner" || env["COG_MAX_CONCURRENCY"] != "8" {
		t.Errorf("got %v, %v", env, err)
	}
}

func TestRefusalsNameTheFix(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, test := range []struct {
		backend builtin
		opts    Options
		want    string
		usage   bool
	}{
		{vllm(), Options{Model: "m"}, "pip install vllm", false},
		{sglang(), Options{Model: "m"}, "pip install sglang", false},
		{llamacpp(), Options{Model: "org/m"}, "brew install llama.cpp", false},
		{triton(), Options{Args: []string{"--model-repository", "r"}}, "container", false},
		{mock(), Options{}, "go install", false},
		{anyCommand(), Options{Args: []string{"nowhere"}}, "nowhere is not on PATH", false},
		{vllm(), Options{}, "model: is needed", true},
		{llamacpp(), Options{Model: "models/m.gguf"}, "names no file", true},
		{triton(), Options{}, "--model-repository", true},
		{cog(), Options{}, "cog.yaml", true},
		{cog(), Options{API: "sglang"}, "api: must be one of cog", true},
		{mock(), Options{URL: "http://127.0.0.1:1"}, "starts its own", true},
		{anyCommand(), Options{}, "needs a command", true},
	} {
		_, err := Start(t.Context(), test.backend, test.opts)
		wantError(t, err, test.want)
		if _, usage := errors.AsType[*settings.InvalidError](err); usage != test.usage {
			t.Errorf("%v: counts as bad usage: %v", err, usage)
		}
	}
}
