package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/tester/launch"
	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

// tryLaunched starts mocks and a gateway over them, checks the gateway, and stops both. The gateway's log goes into dir.
func tryLaunched(ctx context.Context, s Settings, dir string, progress io.Writer) (*Report, error) {
	command, err := launch.SplitGateway(s.Gateway)
	if err != nil {
		return nil, err
	}
	if err := command.Check(); err != nil {
		return nil, err
	}
	if !command.NamesWorkers() {
		return nil, settings.Invalid("gateway", "has no {workers}, so it cannot find the mocks: add it, or start both yourself and use --url")
	}
	secrets, err := client.Check(s.gatewayEndpoint())
	if err != nil {
		return nil, err
	}

	fleet, err := startFleet(settings.ValueOr(s.Replicas, defaultReplicas))
	if err != nil {
		return nil, err
	}
	defer fleet.Close()
	log, err := createLog(dir)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	backend, args := command.Over(fleet.URLs())
	gateway, err := launch.Start(ctx, backend, launch.Options{Args: args, Secrets: secrets, Log: log, Progress: progress})
	if err != nil {
		return nil, err
	}

	s.URL, s.ReplicaURLs = gateway.URL, fleet.URLs()
	s.gatewaySecrets = gateway.Secrets
	report, err := tryRunning(ctx, s)
	if report != nil {
		report.Gateway = strings.Join(gateway.Info.Command, " ")
	}
	died := gateway.Err()
	return report, errors.Join(err, died, gateway.Stop())
}

func startFleet(replicas int) (*mockserver.Fleet, error) {
	cfg := config.Default()
	cfg.Port, cfg.Replicas = 0, replicas
	fleet, err := mockserver.NewFleet(cfg, mockserver.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	return fleet, fleet.Listen()
}

func createLog(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the folder for the results: %w", err)
	}
	return os.Create(filepath.Join(dir, "gateway.log"))
}
