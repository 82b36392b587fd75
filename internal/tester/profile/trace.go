package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/inferpace/inferpace/internal/text/printable"
)

// Trace says where a profile is.
type Trace struct {
	// Files are the traces, if the server's folder can be seen from here.
	Files []string `json:"files,omitempty"`
	// Where says it in words, where there are no Files.
	Where string `json:"where,omitempty"`
}

// String gives a line for each file.
func (t *Trace) String() string {
	if len(t.Files) == 0 {
		return "Trace: " + printable.Text(t.Where)
	}
	return printable.Text("Trace: " + strings.Join(t.Files, "\nTrace: "))
}

// folder finds the files that a server adds to its trace folder.
type folder struct {
	// path is "" where only the server knows it, and serverDefault then says how the server chooses it.
	path, serverDefault string
	// before holds the files that were there when the profiler started.
	before map[string]bool
	// fixed says that the server cannot be told a folder, so that path is only a place to look.
	fixed bool
	// required says that the folder is on this machine, so that an empty one is a failure.
	required bool
	// stage is set where the server may also write the other stage, and prefix where it cannot name its files.
	stage, prefix string
}

func watch(path string) folder {
	f := folder{path: path, before: map[string]bool{}}
	for _, name := range f.added() {
		f.before[name] = true
	}
	return f
}

func (f folder) added() (paths []string) {
	entries, _ := os.ReadDir(f.path) // it may be on another machine
	for _, entry := range entries {
		path := filepath.Join(f.path, entry.Name())
		if strings.Contains(entry.Name(), ".json") && !f.before[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f folder) collect() (*Trace, error) {
	added := f.added()
	seen := len(added) > 0
	files := ofStage(added, f.stage)
	switch {
	case len(files) > 0:
		return &Trace{Files: files}, f.rename(files)
	case (seen || f.required) && f.stage == decode:
		return nil, fmt.Errorf("the server wrote no trace of decode to %s: that takes a reply of more than one token", f.path)
	case seen || f.required:
		return nil, fmt.Errorf("the server wrote no trace to %s", f.path)
	}
	where := "on the server, in " + f.path
	if f.path == "" || f.fixed {
		where = "in the server's own folder (" + f.serverDefault + ")"
	}
	switch f.stage {
	case prefill:
		where += ", in the files marked EXTEND"
	case decode:
		where += ", in the files not marked EXTEND"
	}
	return &Trace{Where: where}, nil
}

func (f folder) rename(files []string) error {
	if f.prefix == "" {
		return nil
	}
	for i, file := range files {
		files[i] = filepath.Join(f.path, f.prefix+"-"+filepath.Base(file))
		if err := os.Rename(file, files[i]); err != nil {
			return err
		}
	}
	return nil
}
