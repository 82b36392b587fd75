package tokenizer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/inferpace/inferpace/internal/settings"
)

const fileName = "tokenizer.json"

// Load returns the tokenizer of a tokenizer.json, of a folder that holds one, or of a Hugging Face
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
	t, err := parse(data)
	if err != nil {
		return nil, settings.Invalid("tokenizer", "%s: %w", name, err)
	}
	t.name = name
	return t, nil
}

func read(ctx context.Context, name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isRepository(name):
		return fromHub(ctx, name)
	case err == nil && info.IsDir():
		return os.ReadFile(filepath.Join(name, fileName))
	default:
		return os.ReadFile(name)
	}
}
