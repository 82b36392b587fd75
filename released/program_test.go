package released

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// program is where the command line is built, once for all tests.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "released")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "inferpace")
	m.Run()
}

var build = sync.OnceValue(func() error {
	if _, err := sources(); err != nil {
		return err
	}
	output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "../cmd/inferpace").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

// sources is the text of the product's Go files. A test that runs the go tool reads them too:
// go test reuses an earlier result unless a file that the test itself opened has changed.
var sources = sync.OnceValues(func() (string, error) {
	var all strings.Builder
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		hidden := path != ".." && strings.HasPrefix(name, ".")
		if entry.IsDir() && (hidden || name == "interop" || name == "testdata") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, ".pb.go") {
			return nil
		}
		text, err := os.ReadFile(path)
		all.Write(text)
		return err
	})
	return all.String(), err
})

// command prepares a run of the command line, which sees none of the user's variables.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	check(t, build())
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// run returns what the command line printed. It allows exit code 1 beside a result, since a verdict may be corrected.
func run(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := command(t, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if len(stdout) == 0 || err != nil && cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("inferpace %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return stdout
}

// words splits a command line that has no quotes, and adds arguments that may hold spaces, such as paths.
func words(line string, more ...string) []string { return append(strings.Fields(line), more...) }
