package datafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
)

const parquetMagic = "PAR1"

// parquetText reads a Parquet file as JSON, a row to a line. Only the pages being read are in memory.
type parquetText struct {
	rows    *parquet.GenericReader[any]
	pending bytes.Buffer
}

// startParquet makes the file's rows its text.
func (f *File) startParquet() (head []byte, err error) {
	defer blameDamage(&err)
	info, err := f.file.Stat()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(f.file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("is not a whole Parquet file (%s); get it again, or save it as CSV or JSON", withoutPath(err).Error())
	}
	f.extension = ".jsonl"
	return f.readFrom(&parquetText{rows: parquet.NewGenericReader[any](file)})
}

func (p *parquetText) Read(buffer []byte) (n int, err error) {
	defer blameDamage(&err)
	if p.pending.Len() == 0 {
		row := []any{map[string]any{}}
		count, err := p.rows.Read(row)
		if count == 0 && errors.Is(err, io.EOF) {
			return 0, io.EOF
		}
		if count == 1 { // the last row may come with io.EOF
			err = json.NewEncoder(&p.pending).Encode(withoutNaN(row[0]))
		}
		if err != nil {
			return 0, fmt.Errorf("has a Parquet row that cannot be read: %w", err)
		}
	}
	return p.pending.Read(buffer)
}

// withoutNaN makes null of the numbers that JSON lacks, which is what pandas means by them.
func withoutNaN(value any) any {
	switch value := value.(type) {
	case float32:
		if withoutNaN(float64(value)) == nil {
			return nil
		}
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil
		}
	case map[string]any:
		for key, member := range value {
			value[key] = withoutNaN(member)
		}
	case []any:
		for i, item := range value {
			value[i] = withoutNaN(item)
		}
	}
	return value
}

// blameDamage turns into an error the panic with which the library meets some damaged files.
func blameDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("is a damaged Parquet file: %v", cause)
	}
}
