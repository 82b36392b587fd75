package render

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Save writes a file whole or not at all, so that a full disk never costs the one that it replaces.
func Save(dir, name string, write func(io.Writer) error) error {
	path := filepath.Join(dir, name)
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = create(draft, write)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // it may never have been made
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	err = write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	return errors.Join(err, file.Close())
}

// JSON writes value indented, with the < and > of gates left readable.
func JSON(value any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
}
