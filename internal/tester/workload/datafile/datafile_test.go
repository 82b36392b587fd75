package datafile_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/workload/datafile"
)

// eachRow reads a file with the fields t and n. The workload package tests whole formats.
func eachRow(t *testing.T, path, content string, visit func(*datafile.File, datafile.Row)) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := datafile.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for row, err := range file.RowsOrLines([]datafile.Field{{Names: []string{"t"}}, {Names: []string{"n"}, Required: true}}) {
		if err == nil {
			visit(file, row)
		}
	}
}

func TestCountTakesOnlyWhatHasOneReading(t *testing.T) {
	const refused = -1
	for _, c := range []struct {
		separator, cell string
		want            int
	}{
		{",", "1,200", 1200}, {",", "1,000", 1000}, {",", "12.000", 12}, {",", "1.200", refused}, {",", "1,200.00", 1200},
		{";", "1.200", 1200}, {";", "1,200", 1200}, {";", "12.000", refused}, {";", "1.200,0", 1200}, {";", "1.000.000", 1_000_000},
		{",", " 1 200 ", 1200}, {",", "1.2E+3", 1200}, {",", "1,2", refused}, {",", "12 34", refused}, {",", "0.5", refused},
		{",", "-1", refused}, {",", "Inf", refused}, {",", "12 tokens", refused}, {",", "1000001", refused},
	} {
		got := 0
		eachRow(t, filepath.Join(t.TempDir(), "t.csv"), "t"+c.separator+"n\n0"+c.separator+`"`+c.cell+`"`, func(file *datafile.File, row datafile.Row) {
			var err error
			if got, err = file.Count(row.Cells[1], 1_000_000); err != nil {
				got = refused
			}
		})
		if got != c.want {
			t.Errorf("%q between %q: got %d, want %d", c.cell, c.separator, got, c.want)
		}
	}
}

func FuzzRows(f *testing.F) {
	for _, content := range []string{
		"t,n\n1/2/24 1:00,\"1,200\"\n", "n;t\r1.200,0;1,500\r", "[{\"t\": 1e3, \"N\": \"5\"},\n\"text\"]", "# a\n{\"t\": 1}\n{\"n\": 2}", "\xff\xfea\x00\n\x00",
	} {
		f.Add(content)
	}
	path := filepath.Join(f.TempDir(), "data")
	f.Fuzz(func(t *testing.T, content string) {
		var clock datafile.Clock
		line := 1
		eachRow(t, path, content, func(file *datafile.File, row datafile.Row) {
			if row.Line < line || row.Line > len(content) && !strings.HasPrefix(content, "\x1f\x8b") {
				t.Errorf("line %d follows line %d", row.Line, line)
			}
			line = row.Line
			if at, err := file.Time(&clock, row.Cells[0]); err == nil && (math.IsNaN(at) || math.IsInf(at, 0)) {
				t.Errorf("a time of %v", at)
			}
			if n, err := file.Count(row.Cells[1], 9999); err == nil && (n < 0 || n > 9999) {
				t.Errorf("a count of %d", n)
			}
		})
	})
}
