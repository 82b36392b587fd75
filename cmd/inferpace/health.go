package main

import (
	"github.com/spf13/cobra"

	"github.com/inferpace/inferpace/internal/mock/health"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

func (a *app) healthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Check that the mock on this machine is ready",
		Long: `Exit with 0 if the mock on this machine is ready, and with 1 if not. It is the container image's health check.
It finds the mock by the variables and the config file that serve reads.`,
		Example: "  inferpace health --port 8000",
		Args:    cobra.NoArgs,
	}
	file := a.configFlag(cmd, "YAML `FILE` of the mock's settings")
	cfg := config.Default()
	binding := settings.Bind(cmd.Flags(), &cfg, settings.AllBut(&cfg, "host", "port", "tls_cert")...)
	cmd.Flag("host").Usage = "address that the mock listens on"
	cmd.Flag("port").Usage = "port of its HTTP APIs"
	cmd.Flag("tls-cert").Usage = "its certificate, which only says that it speaks TLS"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := binding.Resolve(file(), a.environ); err != nil {
			return err
		}
		return health.Check(cmd.Context(), cfg.Listen)
	}
	return cmd
}
