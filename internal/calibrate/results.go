package calibrate

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// result is one benchmark, as another tool reported it.
type result struct {
	tool, version, file string
	// requests counts the successes behind the figures. ids names them, as the mock's log does, where the tool says.
	requests int
	ids      []string
	// measuresLast says that the measured requests are the tool's last: only its warm-up comes before them.
	measuresLast                   bool
	outputTokens, outputTokensPerS *float64
	claims                         []claim
	percentiles                    percentiles
	// definitions says how the tool's figures differ from what their names suggest.
	definitions string
}

// claim is one latency figure of a result, in milliseconds.
type claim struct {
	name           string
	mean, p50, p99 *float64
	truth          measure
	// meanOnly says that the truth has the right mean but not the right percentiles.
	meanOnly bool
	// ids names the requests behind this figure. It is nil if they are those of the whole result.
	ids []string
}

// findResults reads the result files written since began: those in out or, failing that,
// those where the arguments point and where the tools write by default.
func findResults(out string, args []string, began time.Time) []result {
	if results := readResults(newFiles(out, 4, began)); len(results) > 0 {
		return results
	}
	files := slices.Concat(newFiles(".", 1, began), newFiles("artifacts", 2, began))
	for _, arg := range args {
		for path := range strings.FieldsFuncSeq(arg, func(r rune) bool { return r == '=' || r == ',' }) {
			files = append(files, newFiles(path, 2, began)...)
		}
	}
	slices.Sort(files)
	return readResults(slices.Compact(files))
}

// newFiles lists the JSON files at path, or up to depth levels below it, that were written since began.
func newFiles(path string, depth int, began time.Time) (files []string) {
	path, _ = filepath.Abs(path) // an empty path is not found
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	switch {
	case info.Mode().IsRegular() && filepath.Ext(path) == ".json" && !info.ModTime().Before(began):
		files = append(files, path)
	case info.IsDir() && depth > 0:
		entries, _ := os.ReadDir(path) // what cannot be read holds no result
		for _, entry := range entries {
			files = append(files, newFiles(filepath.Join(path, entry.Name()), depth-1, began)...)
		}
	}
	return files
}

func readResults(files []string) (results []result) {
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil {
			results = append(results, parseResults(file, data)...)
		}
	}
	return results
}

// parseResults returns nothing for a file of another kind. It is lenient, as Python writes NaN into JSON.
func parseResults(file string, data []byte) []result {
	if !bytes.HasSuffix(bytes.TrimSpace(data), []byte("}")) {
		return nil
	}
	// vLLM can append to a file, and then the last line is this run's.
	var doc gjson.Result
	gjson.ForEachLine(string(data), func(line gjson.Result) bool {
		doc = line
		return true
	})
	results := slices.Concat(readVLLM(doc), readGuideLLM(doc), readAIPerf(doc, file))
	for i := range results {
		results[i].file = file
	}
	return slices.DeleteFunc(results, func(r result) bool { return r.requests <= 0 })
}

// number is a value times scale, or nil where the file has none.
func number(value gjson.Result, scale float64) *float64 {
	scaled := value.Num * scale
	if value.Type != gjson.Number || math.IsNaN(scaled) || math.IsInf(scaled, 0) {
		return nil
	}
	return &scaled
}
