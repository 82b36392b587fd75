package launch

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/backend"
)

// pluginName keeps a name from reaching outside PATH, or acting on a terminal.
var pluginName = regexp.MustCompile(`^\w[\w.+-]*$`)

// Find returns the built-in backend of that name, or else the plugin on PATH.
func Find(name string) (backend.Backend, error) {
	for _, b := range builtins() {
		if b.name == name {
			return b, nil
		}
	}
	if pluginName.MatchString(name) {
		if path, err := exec.LookPath(pluginPrefix + name); err == nil {
			return plugin{name: name, path: path, timeout: planTimeout}, nil
		}
	}
	var names []string
	for _, entry := range List() {
		if entry.Problem == "" {
			names = append(names, entry.Name)
		} else if entry.Name == name {
			return nil, settings.Invalid("backend", "cannot run the plugin %s: %s", printable.Line(entry.Path, 300), entry.Problem)
		}
	}
	return nil, settings.Invalid("backend", "must be one of %s, not %q; a plugin is an executable on PATH named %sNAME%s",
		strings.Join(names, ", "), name, pluginPrefix, settings.Suggest(name, names))
}

// Entry is a backend that was found.
type Entry struct {
	Name string
	// Path is set for a plugin.
	Path string
	// Help is a line on a built-in backend, and whatever Describe got from a plugin.
	Help string
	// Problem says why a plugin is never run.
	Problem string
}

// List gives the built-in backends, then the plugins by name. It runs nothing, so no plugin can harm it.
func List() []Entry {
	var entries []Entry
	for _, b := range builtins() {
		entries = append(entries, Entry{Name: b.name, Help: b.summary})
	}
	own := len(entries)
	for _, found := range pluginFiles() {
		first := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == found.Name && e.Problem == "" })
		if _, err := exec.LookPath(found.Path); err != nil {
			found.Problem = "it is not executable"
		} else if first >= own {
			continue // An earlier folder of PATH has it, as for any command.
		} else if first >= 0 {
			found.Problem = "a built-in backend has this name: rename the file"
		}
		entries = append(entries, found)
	}
	slices.SortStableFunc(entries[own:], func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// pluginFiles finds the files that are named as plugins, in the order of PATH.
func pluginFiles() []Entry {
	var found []Entry
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue // Go runs no program from the current folder by accident.
		}
		files, _ := os.ReadDir(dir) // PATH often names folders that are not there.
		for _, file := range files {
			name, ok := strings.CutPrefix(file.Name(), pluginPrefix)
			if runtime.GOOS == "windows" {
				name = strings.TrimSuffix(name, filepath.Ext(name))
			}
			entry := Entry{Name: name, Path: filepath.Join(dir, file.Name())}
			if ok && !file.IsDir() && pluginName.MatchString(name) && !slices.Contains(found, entry) {
				found = append(found, entry)
			}
		}
	}
	return found
}

// Describe asks all the usable plugins at once for their help. One that fails or hangs has none.
func Describe(ctx context.Context, entries []Entry) {
	var asked sync.WaitGroup
	for i, entry := range entries {
		if entry.Path == "" || entry.Problem != "" {
			continue
		}
		asked.Go(func() {
			output, _ := plugin{path: entry.Path}.run(ctx, describeTimeout, nil, "--describe")
			// A plugin that ignores the flag prints a plan.
			if _, err := parsePlan(output); err != nil {
				entries[i].Help = printable.Text(strings.TrimSpace(string(output)))
			}
		})
	}
	asked.Wait()
}
