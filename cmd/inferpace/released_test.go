package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/settings"
)

var release = flag.String("release", "", "also write the record of a new release, under this name")

// The package released checks the rest of each release's record. This part needs the command tree.
func TestRecordOfCommands(t *testing.T) {
	const records, file = "../../testdata/released", "commands.txt"
	root := (&app{}).rootCommand()
	root.InitDefaultVersionFlag()
	today := commandFacts(root)
	if *release != "" {
		writeNewRecord(t, filepath.Join(records, *release, file), today)
	}
	paths, err := filepath.Glob(filepath.Join(records, "*", file))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no release in %s has a %s (%v)", records, file, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for promised := range strings.Lines(string(text)) {
			if !slices.Contains(today, promised) {
				t.Errorf("released, and now gone or changed: %s", promised)
			}
		}
	}
}

// commandFacts has a line for each thing that a script can rely on, so that a flag may gain a shorthand or a variable.
func commandFacts(cmd *cobra.Command) []string {
	facts := []string{cmd.CommandPath() + "\n"}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := cmd.CommandPath() + " --" + f.Name
		facts = append(facts, fmt.Sprintf("%s %s, default %q\n", name, f.Value.Type(), f.DefValue))
		add := func(what, value string) {
			if value != "" {
				facts = append(facts, fmt.Sprintf("%s %s %s\n", name, what, value))
			}
		}
		add("shorthand", f.Shorthand)
		add("without a value", f.NoOptDefVal)
		add("variable", strings.Join(f.Annotations[settings.VariableAnnotation], ""))
		add("key", strings.Join(f.Annotations[settings.KeyAnnotation], ""))
	})
	for _, child := range cmd.Commands() {
		facts = append(facts, commandFacts(child)...)
	}
	return facts
}

func writeNewRecord(t *testing.T, path string, lines []string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists. A record is never rewritten, as that would hide a break", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o644); err != nil {
		t.Fatal(err)
	}
}
