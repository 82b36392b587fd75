package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the mock inference server",
		Long: `Run the mock: the OpenAI, vLLM, Triton, SGLang and Cog APIs and /metrics, on one port.
Each flag is also a variable (INFERPACE_TPS for --tps) and a key of the config file (tps).`,
		Example: `  inferpace serve --tps 100 --ttft 200ms
  inferpace serve --preset llama-3.1-8b --prefix-cache
  inferpace serve --max-num-seqs 4 --fault 'status=429, probability=0.05'`,
		Args: cobra.NoArgs,
	}
	file := a.configFlag(cmd, "YAML `FILE` of settings")
	cfg := config.Default()
	binding := settings.Bind(cmd.Flags(), &cfg)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := binding.Resolve(file(), withPlainLogSwitch(a.environ)); err != nil {
			return err
		}
		return binding.Explain(a.serve(cmd.Context(), cfg))
	}
	return cmd
}

// withPlainLogSwitch also honours the variable under cog-triton's name for it.
func withPlainLogSwitch(environ map[string]string) map[string]string {
	const name = "LOG_PERFORMANCE_METRICS"
	merged := map[string]string{}
	maps.Copy(merged, environ)
	merged["INFERPACE_"+name] = cmp.Or(environ["INFERPACE_"+name], environ[name])
	return merged
}

func (a *app) serve(ctx context.Context, cfg config.Config) error {
	// With one scheduler slot, a long prompt would hold up every stream; with two, the kernel lets them take turns.
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
	}
	server, err := mockserver.New(cfg)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.Listen(); err != nil {
		return err
	}
	if server.GRPCAddr() != "" {
		fmt.Fprintln(a.stdout, "grpc on", server.GRPCAddr())
	}
	if server.AdminURL() != "" {
		fmt.Fprintln(a.stdout, "admin on", server.AdminURL())
	}
	fmt.Fprintln(a.stdout, "listening on", server.URL())

	<-ctx.Done()
	drain, cancel := context.WithTimeout(context.Background(), cfg.DrainTimeout)
	defer cancel()
	_ = server.Shutdown(drain) // it has logged any streams that the deadline cut
	if cause := context.Cause(ctx); !errors.Is(cause, errTerminated) {
		return cause
	}
	return nil
}
