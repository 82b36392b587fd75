package openaiapi

import (
	"strings"
	"testing"
)

func BenchmarkDecodeAnImage(b *testing.B) {
	image := `{"type": "image_url", "image_url": {"url": "data:image/png;base64,` + strings.Repeat("AbC+", 50_000) + `"}}`
	body := []byte(`{"messages": [{"role": "user", "content": [` + image + `]}]}`)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if err := decode(body, new(chatRequest)); err != nil {
			b.Fatal(err)
		}
	}
}
