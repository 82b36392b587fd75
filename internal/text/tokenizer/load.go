package tokenizer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/hub"
)

const (
	fileName = "tokenizer.json"
	// tiktokenName is all that some models ship.
	tiktokenName = "tiktoken.model"
)

// Load returns the tokenizer of a tokenizer.json or a tiktoken.model, of a folder that holds one, or of a Hugging Face
// repository, which is downloaded unless it is cached. The empty name is the built-in cl100k.
func Load(ctx context.Context, name string) (*Tokenizer, error) {
	if name == "" || name == builtinName {
		return builtin(), nil
	}
	data, err := read(ctx, name)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, settings.Invalid("tokenizer", "%w", err)
	}
	parser := parse
	if isTiktoken(data) {
		parser = parseTiktoken
	}
	t, err := parser(data)
	if err != nil {
		return nil, settings.Invalid("tokenizer", "%s: %w", name, err)
	}
	t.name = name
	return t, nil
}

func read(ctx context.Context, name string) ([]byte, error) {
	info, err := os.Stat(name)
	repository, isRepository := hub.Parse(hub.Model, name)
	namesFile := strings.HasSuffix(name, ".json") || filepath.Base(name) == tiktokenName
	switch {
	case errors.Is(err, fs.ErrNotExist) && isRepository && !namesFile:
		data, err := fromHub(ctx, repository)
		if err != nil {
			return nil, fmt.Errorf("%s is not a file or folder, and Hugging Face did not give its %s: %w", name, fileName, err)
		}
		return data, nil
	case err == nil && info.IsDir():
		return fromFolder(name)
	default:
		return os.ReadFile(name)
	}
}

func fromFolder(folder string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(folder, fileName))
	if errors.Is(err, fs.ErrNotExist) {
		if ranks, err := os.ReadFile(filepath.Join(folder, tiktokenName)); err == nil {
			return ranks, nil
		}
	}
	return data, err
}

func fromHub(ctx context.Context, repository hub.Repository) ([]byte, error) {
	for _, file := range []string{fileName, tiktokenName} {
		if data, ok := repository.Cached(file); ok {
			return data, nil
		}
	}
	data, err := repository.Download(ctx, fileName, checkDownload)
	if errors.Is(err, hub.ErrNoFile) {
		return repository.Download(ctx, tiktokenName, checkDownload)
	}
	return data, err
}

func checkDownload(data []byte) error {
	if !json.Valid(data) && !isTiktoken(data) {
		return errors.New("the reply is not JSON")
	}
	return nil
}
