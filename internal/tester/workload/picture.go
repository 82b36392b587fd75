package workload

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/plan"
)

const maxImageBytes = 256 << 20

// picture stands for an image until it is sent, so that memory does not grow with a folder.
type picture struct {
	// id is a hash of the content or of a remote URL, or the seed of a generated picture.
	id uint64
	// source is what LoadImage takes, or empty for a generated picture.
	source string
}

func identify(source string) (picture, error) {
	loaded, err := LoadImage(source)
	return picture{id: random.Hash(loaded.Data) ^ random.Hash(loaded.URL), source: source}, err
}

func (p picture) load(generated *mosaic) (prompt.Image, error) {
	if p.source == "" {
		return generated.generate(p.id), nil
	}
	return LoadImage(p.source)
}

// SampleImage is a picture for when the user names none. It is always the same.
func SampleImage() prompt.Image { return newMosaic(plan.ImageSize{}).generate(0) }

// LoadImage reads an image file or a data URL. An http or https URL is left for the server to fetch.
func LoadImage(source string) (prompt.Image, error) {
	var data []byte
	var err error
	switch {
	case strings.HasPrefix(source, "data:"):
		_, encoded, _ := strings.Cut(source, ",")
		data, err = base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return prompt.Image{}, errors.New("an image's data URL is not base64")
		}
		source = "a data URL"
	case isURL(source):
		return prompt.Image{URL: source}, nil
	default:
		data, err = readImageFile(source)
		if err != nil {
			return prompt.Image{}, err
		}
	}
	mediaType := http.DetectContentType(data)
	if !strings.HasPrefix(mediaType, "image/") {
		return prompt.Image{}, fmt.Errorf("%s is not a JPEG, PNG, GIF, WebP or BMP image", source)
	}
	return prompt.Image{MediaType: mediaType, Data: data}, nil
}

func isURL(source string) bool {
	scheme, _, found := strings.Cut(source, ":")
	return found && (scheme == "data" || strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func readImageFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxImageBytes+1))
	if len(data) > maxImageBytes {
		return nil, fmt.Errorf("%s is over %d MiB", path, maxImageBytes>>20)
	}
	return data, err
}
