package released

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var release = flag.String("release", "", "also write the record of a new release, under this name")

// records has a folder for each release.
const records = "../testdata/released"

// hold fails the test for each line that a release has in the named file, and that today's code lacks.
// With -release, it first writes today's lines as the record of a new release.
func hold(t *testing.T, file string, today []string) {
	t.Helper()
	today = slices.Compact(slices.Sorted(slices.Values(today)))
	if *release != "" {
		writeRecord(t, filepath.Join(records, *release, file), today)
	}
	for _, promised := range recorded(t, file) {
		if !kept(promised, today) {
			t.Errorf("released, and now gone or changed: %s", promised)
		}
	}
}

// kept looks for a line among sorted lines. A line that ends in a colon is a key that was null, which may have any type today.
func kept(promised string, today []string) bool {
	at, found := slices.BinarySearch(today, promised)
	if found {
		return true
	}
	return strings.HasSuffix(promised, ":") && at < len(today) && strings.HasPrefix(today[at], promised)
}

// recorded returns the lines of the named file, from all releases.
func recorded(t *testing.T, file string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(records, "*", file))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no release in %s has a %s (%v)", records, file, err)
	}
	var lines []string
	for _, path := range paths {
		text := strings.TrimSpace(string(read(t, path)))
		lines = append(lines, strings.Split(text, "\n")...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func writeRecord(t *testing.T, path string, lines []string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A record is never rewritten, as that would hide a break.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	check(t, err)
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	check(t, err)
	check(t, file.Close())
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
