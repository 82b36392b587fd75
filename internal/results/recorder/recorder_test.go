package recorder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

func writeRun(t *testing.T, run record.Run, requests ...record.Request) string {
	t.Helper()
	dir := t.TempDir()
	w, err := Create(dir, run)
	if err != nil {
		t.Fatal(err)
	}
	for _, request := range requests {
		err = errors.Join(err, w.Add(request))
	}
	if err := errors.Join(err, w.Close(run)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPlanIsSavedUnderItsConfigKeys(t *testing.T) {
	p := plan.Default()
	p.Duration, p.Seed, p.Model, p.SLOs = 90*time.Second, new(uint64(1<<64-1)), "123\x7f", []string{"ttft.p99<1s"}
	dir := writeRun(t, record.Run{Plan: p})
	text, _ := os.ReadFile(filepath.Join(dir, record.RunFile))
	for _, want := range []string{`"duration": "1m30s"`, `"seed": 18446744073709551615`, `"ttft.p99<1s"`, `"format": 1`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("run.json lacks %s:\n%s", want, text)
		}
	}
	folder, err := record.Open(dir)
	if err != nil || !reflect.DeepEqual(folder.Run.Plan, p) {
		t.Errorf("read back %+v, %v; want %+v", folder, err, p)
	}
}

func TestAnEarlierRunIsNeverOverwritten(t *testing.T) {
	dir := writeRun(t, record.Run{Complete: true}, record.Request{})
	if _, err := Create(dir, record.Run{}); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("Create on a run: %v", err)
	}
	if folder, err := record.Open(dir); err != nil || !folder.Run.Complete || folder.Run.Records != 1 {
		t.Errorf("the earlier run is now %+v, %v", folder, err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }
func (fullDisk) Close() error              { return nil }

func TestAFullDiskLeavesAPartialRun(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, record.Run{})
	if err != nil {
		t.Fatal(err)
	}
	if err := w.requests.close(); err != nil {
		t.Fatal(err)
	}
	w.requests = newLineFile(fullDisk{})
	for err == nil {
		err = w.Add(record.Request{})
	}
	if closed := w.Close(record.Run{Complete: true}); !errors.Is(err, syscall.ENOSPC) || !errors.Is(closed, syscall.ENOSPC) {
		t.Fatalf("Add: %v; Close: %v", err, closed)
	}
	if folder, err := record.Open(dir); err != nil || folder.Run.Complete {
		t.Errorf("got %+v, %v; want a run that is not complete", folder, err)
	}
}
