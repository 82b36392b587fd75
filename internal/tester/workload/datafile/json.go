package datafile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// comments matches the lines that a script or a person may put above JSON.
const comments = `^(\s*(//|#)[^\n]*\n)*`

// isJSON goes by the content where the name does not tell, since a plain prompt may start with a bracket too.
func (f *File) isJSON() bool {
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, f.extension) {
		return true
	}
	const start = `\s*((\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"[^\n]*"\s*[,\]]\s*(\n|$))`
	found := regexp.MustCompile(comments + start).FindString(f.head)
	restOfLine, _, _ := strings.Cut(f.head[len(found):], "\n")
	endsInWords := regexp.MustCompile(`[\pL.?!]\s*$`).MatchString(restOfLine)
	return found != "" && (f.extension != ".txt" || !endsInWords)
}

// objects reads one array of rows, or rows one after another, on any number of lines each.
func (f *File) objects(fields []Field) func() (Row, error) {
	above := regexp.MustCompile(comments).FindString(f.head)
	_, _ = f.text.Discard(len(above)) // the head is buffered, so this cannot fail
	values := newValueReader(f.text, 1+strings.Count(above, "\n"))
	start := strings.TrimSpace(f.head[len(above):])
	values.opensArray = strings.HasPrefix(start, "[") && listField(fields, gjson.Parse(start)) < 0
	o := objectReader{file: f, fields: fields, places: map[string]place{}, cells: make([]Cell, len(fields)), ranks: make([]int, len(fields))}
	return func() (Row, error) {
		value, line, err := values.next()
		if err != nil {
			return Row{Line: line}, err
		}
		return Row{Line: line, Cells: o.cells, JSON: value}, o.read(value)
	}
}

// listField is the field that takes a bare list as its value, or -1.
func listField(fields []Field, list gjson.Result) int {
	return slices.IndexFunc(fields, func(field Field) bool { return field.IsItem != nil && field.IsItem(list.Get("0")) })
}

type objectReader struct {
	file   *File
	fields []Field
	// places remembers the keys seen, because comparing loosely is slow.
	places map[string]place
	cells  []Cell
	ranks  []int
}

func (o *objectReader) read(value gjson.Result) error {
	const maxKeys = 1000
	clear(o.cells)
	if value.Type == gjson.String {
		o.cells[0].Result = value
		return nil
	}
	if value.IsArray() {
		if field := listField(o.fields, value); field >= 0 {
			o.cells[field] = Cell{Result: value, Name: o.fields[field].Names[0]}
			return nil
		}
	}
	if !value.IsObject() {
		return errors.New("is not a JSON object")
	}
	for key, member := range value.ForEach {
		at, known := o.places[key.Str]
		if !known {
			at = find(o.fields, key.Str)
			if len(o.places) < maxKeys {
				o.places[key.Str] = at
				o.file.columns = append(o.file.columns, key.Str)
			}
		}
		if at.field < 0 || member.Type == gjson.Null {
			continue
		}
		if !o.cells[at.field].Exists() || at.rank < o.ranks[at.field] {
			o.cells[at.field] = Cell{Result: member, Name: o.fields[at.field].Names[at.rank], Column: key.Str}
			o.ranks[at.field] = at.rank
		}
	}
	return nil
}

// valueReader is a json.Decoder that knows the line on which each value starts.
type valueReader struct {
	decoder             *json.Decoder
	lines               *lineCounter
	raw                 json.RawMessage
	opensArray, inArray bool
}

func newValueReader(text io.Reader, firstLine int) *valueReader {
	lines := &lineCounter{text: text, line: firstLine}
	return &valueReader{decoder: json.NewDecoder(lines), lines: lines}
}

func (v *valueReader) next() (value gjson.Result, line int, err error) {
	if v.opensArray {
		v.opensArray, v.inArray = false, true
		_, err = v.decoder.Token()
	}
	if v.inArray && !v.decoder.More() {
		v.inArray = false
		_, err = v.decoder.Token()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err == nil {
		err = v.decoder.Decode(&v.raw)
		if v.inArray && errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err == nil {
		return gjson.ParseBytes(v.raw), v.lines.at(v.decoder.InputOffset() - int64(len(v.raw))), nil
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("starts a row that is not JSON: %w", err)
	}
	return value, v.lines.at(v.startOfUnread()), err
}

// startOfUnread is the offset of the value that could not be read.
func (v *valueReader) startOfUnread() int64 {
	offset, unread := v.decoder.InputOffset(), bufio.NewReader(v.decoder.Buffered())
	for {
		if next, err := unread.ReadByte(); err != nil || !strings.ContainsRune(" \t\r\n", rune(next)) {
			return offset
		}
		offset++
	}
}

// lineCounter tells the line of an offset in what was read through it. Offsets are asked for in rising order.
type lineCounter struct {
	text   io.Reader
	read   int64
	line   int
	breaks []int64
}

func (c *lineCounter) Read(buffer []byte) (int, error) {
	n, err := c.text.Read(buffer)
	for i, b := range buffer[:n] {
		if b == '\n' {
			c.breaks = append(c.breaks, c.read+int64(i))
		}
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) at(offset int64) int {
	passed, _ := slices.BinarySearch(c.breaks, offset)
	c.line, c.breaks = c.line+passed, c.breaks[passed:]
	return c.line
}
