// Package jsonbuf writes JSON piece by piece, for events that are encoded on the pacer and so must not allocate.
package jsonbuf

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// Buffer is JSON that is being written. Only Value allocates, once the buffer has room.
type Buffer struct{ Bytes []byte }

// New returns an empty buffer with room for size bytes.
func New(size int) Buffer { return Buffer{Bytes: make([]byte, 0, size)} }

// Reset empties the buffer and keeps its memory.
func (b *Buffer) Reset() *Buffer {
	b.Bytes = b.Bytes[:0]
	return b
}

// Raw adds text as it is.
func (b *Buffer) Raw(text string) *Buffer {
	b.Bytes = append(b.Bytes, text...)
	return b
}

// Copy adds JSON that was written earlier.
func (b *Buffer) Copy(written []byte) *Buffer {
	b.Bytes = append(b.Bytes, written...)
	return b
}

// Next adds the comma that any member of a list or object needs, except the first.
func (b *Buffer) Next() *Buffer {
	if last := b.Bytes[len(b.Bytes)-1]; last != '[' && last != '{' {
		b.Raw(",")
	}
	return b
}

// Key starts a member of an object. The name must need no escaping.
func (b *Buffer) Key(name string) *Buffer { return b.Next().Raw(`"`).Raw(name).Raw(`":`) }

// Quote adds a string.
func (b *Buffer) Quote(text string) *Buffer { return b.Raw(`"`).Escape(text).Raw(`"`) }

// Escape adds the contents of a string, without the quotes. Bytes that are not UTF-8 become U+FFFD.
func (b *Buffer) Escape(text string) *Buffer {
	const hex = "0123456789abcdef"
	out := b.Bytes
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, '\\', 'n')
		// Python's splitlines, which some clients use on a stream, breaks at the last three.
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			out = append(out, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	b.Bytes = out
	return b
}

// Int adds a whole number.
func (b *Buffer) Int(n int) *Buffer {
	b.Bytes = strconv.AppendInt(b.Bytes, int64(n), 10)
	return b
}

// Ints adds a list of whole numbers.
func (b *Buffer) Ints(list []int) *Buffer {
	b.Raw("[")
	for _, n := range list {
		b.Next().Int(n)
	}
	return b.Raw("]")
}

// Float adds a number with the precision that a model has: that of a float32.
func (b *Buffer) Float(f float64) *Buffer {
	b.Bytes = strconv.AppendFloat(b.Bytes, f, 'f', -1, 32)
	return b
}

// Fixed adds a number with six decimals, such as seconds to the microsecond.
func (b *Buffer) Fixed(f float64) *Buffer {
	b.Bytes = strconv.AppendFloat(b.Bytes, f, 'f', 6, 64)
	return b
}

// Value adds anything that encoding/json can write, and null for the rest.
func (b *Buffer) Value(v any) *Buffer {
	encoded, err := json.Marshal(v)
	if err != nil {
		return b.Raw("null")
	}
	return b.Copy(encoded)
}

// EscapedSize is at least the length of text in a JSON string, and for ordinary text is that length.
func EscapedSize[T string | []byte](text T) int {
	size := len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"', c == '\\', c == '\n':
			size++
		case c < ' ':
			size += len(`\u0000`) - 1
		}
	}
	return size
}
