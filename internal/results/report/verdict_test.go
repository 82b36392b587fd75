package report

import (
	"html"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/results/runtest"
)

func TestEveryFormatGivesTheSameVerdict(t *testing.T) {
	run := runtest.New(runtest.Success(0, 10, 20))
	run.Complete = false
	run.Plan.Exports = []string{"markdown", "junit"}
	s, read := write(t, run)
	if s.Reason == "" || s.Remedy == "" {
		t.Fatalf("reason %q, remedy %q", s.Reason, s.Remedy)
	}
	for name, text := range map[string]string{
		"screen": screen(t, s), "JSON": read("summary.json"), "page": read("report.html"), "Markdown": read("summary.md"), "JUnit": read("junit.xml"),
	} {
		// Markdown sets some words as code.
		text = strings.ReplaceAll(html.UnescapeString(text), "`", "")
		text = strings.ToLower(strings.Join(strings.Fields(text), " "))
		for _, want := range []string{"inconclusive", s.Reason, s.Remedy} {
			if !strings.Contains(text, strings.ToLower(want)) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
	if junit := read("junit.xml"); !strings.Contains(junit, `failures="1"`) {
		t.Errorf("JUnit is clean:\n%s", junit)
	}
}
