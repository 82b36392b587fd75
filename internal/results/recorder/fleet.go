package recorder

import (
	"os"
	"path/filepath"

	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/loadtest/record"
)

// FleetWriter writes what a run's replicas saw. Add is safe for concurrent use.
type FleetWriter struct {
	dir      string
	attempts *lineFile
}

// CreateFleet adds a fleet's files to the run in dir.
func CreateFleet(dir string, replicas []record.Replica) (*FleetWriter, error) {
	file, err := os.Create(filepath.Join(dir, record.AttemptsFile))
	if err != nil {
		return nil, err
	}
	if err := render.Save(dir, record.ReplicasFile, render.JSON(replicas)); err != nil {
		file.Close()
		return nil, err
	}
	return &FleetWriter{dir: dir, attempts: newLineFile(file)}, nil
}

// Add appends an attempt without waiting for the disk. Close reports a write that failed.
func (w *FleetWriter) Add(attempt record.Attempt) { _ = w.attempts.add(&attempt) }

// Close writes what is waiting, then the replicas as the run left them. If an attempt was lost, they stay marked as incomplete.
func (w *FleetWriter) Close(replicas []record.Replica) error {
	if err := w.attempts.close(); err != nil {
		return err
	}
	return render.Save(w.dir, record.ReplicasFile, render.JSON(replicas))
}
