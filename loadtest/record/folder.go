package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// Folder is a run to read. The run may have been cut short, or may still be going.
type Folder struct {
	Dir string
	Run Run
}

// Find returns the runs that a path stands for: the folders directly inside it, such as shards or the steps
// of a sweep, if it is not a run itself. A step that was repeated stands for its repeats.
// Any other path is returned as it is, for Open to judge.
func Find(path string) []string {
	inner := runsInside(path)
	if holds(path, RunFile) || inner == nil {
		return []string{path}
	}
	return inner
}

func runsInside(path string) []string {
	var runs []string
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		dir := filepath.Join(path, entry.Name())
		switch {
		case holds(dir, RunFile):
			runs = append(runs, dir)
		case entry.IsDir() && holds(dir, RepeatFile):
			runs = append(runs, runsInside(dir)...)
		}
	}
	return runs
}

func holds(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return err == nil
}

// Open reads dir's run.json. A run that has lost records is not complete, whatever that file says.
func Open(dir string) (*Folder, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: name the run's folder, which holds %s", dir, RunFile)
	}
	path := filepath.Join(dir, RunFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a run folder: %s: %w", dir, RunFile, fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	run, err := decodeRun(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	run.Complete = run.Complete && hasLines(filepath.Join(dir, RequestsFile), run.Records)
	return &Folder{Dir: dir, Run: run}, nil
}

// hasLines says that a file has at least so many lines, and does not end inside one.
func hasLines(path string, lines int) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // reading the records reports it
	}
	defer file.Close()
	block := make([]byte, 64<<10)
	last := byte('\n')
	for {
		n, _ := file.Read(block)
		if n == 0 {
			return lines <= 0 && last == '\n'
		}
		lines -= bytes.Count(block[:n], []byte("\n"))
		last = block[n-1]
	}
}

func decodeRun(data []byte) (Run, error) {
	// The format comes first, since the rest of a newer file may not fit our types.
	var head struct {
		Format int `json:"format"`
	}
	var run Run
	if err := json.Unmarshal(data, &head); err != nil {
		return run, err
	}
	switch {
	case head.Format > Format:
		return run, fmt.Errorf("the run has format %d, and this inferpace reads up to format %d: upgrade inferpace", head.Format, Format)
	case head.Format < 1:
		return run, errors.New("it has no format number, so inferpace did not write it")
	}
	err := json.Unmarshal(data, &run)
	return run, err
}

// Requests yields the records in the order they were written, and can be called again for another pass.
// A torn last line is passed over. Any other line that cannot be read ends the sequence with an error.
func (f *Folder) Requests() iter.Seq2[Request, error] {
	return readLines(filepath.Join(f.Dir, RequestsFile), func(line []byte, request *Request) error {
		err := decodeRequest(line, request)
		request.fillMissing()
		return err
	})
}

// Samples is Requests for samples. A folder without their file has none.
func (f *Folder) Samples() iter.Seq2[Sample, error] {
	path := filepath.Join(f.Dir, SamplesFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return func(func(Sample, error) bool) {}
	}
	return readLines(path, func(line []byte, sample *Sample) error { return json.Unmarshal(line, sample) })
}
