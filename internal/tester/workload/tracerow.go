package workload

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/tester/workload/datafile"
	"github.com/inferpace/inferpace/internal/text/prompt"
)

// The cells of a trace's row, in the order of traceFields.
const (
	timeCell = iota
	inputCell
	outputCell
	blocksCell
)

const burstGPTInput = "Request tokens"

func traceFields() []datafile.Field {
	return []datafile.Field{
		{Required: true, Names: []string{
			"timestamp", "created_time", "arrival_time", "time",
			"timestamp_s", "timestamp_ms", "timestamp_us", "timestamp_ns", "time_s", "time_ms",
		}},
		{Required: true, Names: []string{"input_length", "ContextTokens", burstGPTInput, "input_tokens", "prompt_tokens"}},
		{Required: true, Names: []string{"output_length", "GeneratedTokens", "Response tokens", "output_tokens", "completion_tokens"}},
		{Names: []string{"hash_ids"}},
	}
}

// traceRow is an arrival with what only the check needs.
type traceRow struct {
	arrival
	line                int
	timeName, inputName string
}

// failed is how BurstGPT marks a request that got no reply.
func (r traceRow) failed() bool { return r.input == 0 || r.output == 0 }

// rows reads the file from its start.
func (t *trace) rows() iter.Seq2[traceRow, error] {
	return func(yield func(traceRow, error) bool) {
		file, err := datafile.Open(t.plan.Trace)
		if err != nil {
			yield(traceRow{}, err)
			return
		}
		defer file.Close()
		fields := traceFields()
		for row, err := range file.Rows(fields) {
			parsed := traceRow{line: row.Line}
			if err == nil {
				err = row.Blame(t.parse(&parsed, file, fields, row.Cells))
			}
			if !yield(parsed, err) || err != nil {
				return
			}
		}
	}
}

func (t *trace) parse(row *traceRow, file *datafile.File, fields []datafile.Field, cells []datafile.Cell) (err error) {
	for i := range blocksCell {
		if cells[i].IsEmpty() {
			return fmt.Errorf("has no %s", cmp.Or(cells[i].Name, fields[i].Names[0]))
		}
	}
	at, timeErr := file.Time(&t.clock, cells[timeCell])
	input, inputErr := file.Count(cells[inputCell], prompt.MaxTokens)
	output, outputErr := file.Count(cells[outputCell], prompt.MaxTokens)
	if err := cmp.Or(timeErr, inputErr, outputErr); err != nil {
		return err
	}
	row.time, row.input, row.output = at, int32(input), int32(output)
	row.timeName, row.inputName = cells[timeCell].Name, cells[inputCell].Name
	if !cells[blocksCell].IsEmpty() {
		row.blocks, err = t.parseBlocks(cells[blocksCell], input)
	}
	return err
}

// parseBlocks reads a JSON list, which in a table is the text of a cell.
func (t *trace) parseBlocks(cell datafile.Cell, input int) (blocks []uint64, err error) {
	list := gjson.Parse(cell.Text())
	if !list.IsArray() {
		return nil, fmt.Errorf("%s is not a list such as [0, 1]", cell.Quote())
	}
	size := t.plan.TraceBlockTokens
	whole, withPart := input/size, (input+size-1)/size
	blocks = make([]uint64, 0, min(withPart, len(list.Raw)))
	for _, id := range list.ForEach {
		text := cmp.Or(id.Str, id.Raw)
		number, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 64)
		if err != nil {
			number = random.Hash(text)
		}
		blocks = append(blocks, number)
	}
	// A dataset's prompts take the place of the blocks.
	count := len(blocks)
	fitsInput := count == 0 || count == whole || count == withPart
	if !fitsInput && t.plan.Dataset == "" {
		return nil, fmt.Errorf("has %d hash_ids for %d tokens, which at %d tokens each need %d; set --trace-block-tokens", count, input, size, withPart)
	}
	return blocks, nil
}

// unitClues is what a file shows of the unit of its times.
type unitClues struct {
	timeName, inputName string
	// unlikeMooncake says that a row has a fraction in its time, or no hash ids.
	unlikeMooncake bool
}

func (c *unitClues) add(row traceRow) {
	c.timeName, c.inputName = row.timeName, row.inputName
	c.unlikeMooncake = c.unlikeMooncake || len(row.blocks) == 0 || row.time != math.Trunc(row.time)
}

// unit is that of the file's times. The note says what was concluded, where the file does not state it.
func (t *trace) unit() (unit time.Duration, note string, err error) {
	units := map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
	_, suffix, _ := strings.Cut(t.clues.timeName, "_")
	span := t.last - t.first
	switch {
	case t.clock.Dates && t.plan.TraceUnit != "":
		return 0, "", errors.New("has dates, which need no unit; leave out --trace-unit")
	case !t.clock.Dates && t.plan.TraceDateOrder != "":
		return 0, "", errors.New("has no dates; leave out --trace-date-order")
	case t.plan.TraceUnit != "":
		return units[t.plan.TraceUnit], "", nil
	case t.clock.Dates || span == 0:
		return time.Second, "", nil
	case units[suffix] != 0:
		return units[suffix], "", nil
	}
	// Counted from 1970, the years 2001 to 2096 are a thousand times apart in each unit.
	for name, unit := range units {
		if seconds := t.first * unit.Seconds(); seconds >= 1e9 && seconds < 4e9 {
			return unit, "the trace's times are taken for Unix time in " + name + "; --trace-unit changes that", nil
		}
	}
	if t.clues.inputName == burstGPTInput {
		return time.Second, "", nil
	}
	// Mooncake's shape, with gaps that would be half a minute or more if they were seconds.
	const idleGap = 30
	if !t.clues.unlikeMooncake && span/float64(t.length-1) >= idleGap {
		return time.Millisecond, "the trace's times are taken for milliseconds, as Mooncake's are; --trace-unit changes that", nil
	}
	return 0, "", fmt.Errorf("does not tell the unit of its times, which span %.10g: set --trace-unit to s (as in guidellm's traces) or ms (as in Mooncake's)", span)
}
