package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/tester/workload/datafile"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// dataset holds its samples in the order of sending, and starts again after the last.
type dataset struct {
	samples              []sample
	skipped              int
	hasImages, hasBodies bool
	// notes say how the file was read.
	notes, columnNotes []string
	mostTurns          int
}

// sample is one row of a dataset.
type sample struct {
	turns []fileTurn
	// body is a whole request to send as it is.
	body json.RawMessage
	// api is the one that the body was written for, where that is known, and line is where the row starts.
	api  string
	line int
	// session is shared by the rows of one conversation.
	session string
	// chatField names a field that only chat completions can carry.
	chatField string
	pictures  []picture
	// repeated counts the pictures that an earlier sample has too.
	repeated int
}

// fileTurn is a turn as a dataset has it.
type fileTurn struct {
	messages []prompt.Message
	// fields are those of a request, such as its tools, without its content.
	fields json.RawMessage
	// The length of the reply is given, or is that of the reply in the file.
	outputTokens int
	reply        string
}

func readDataset(ctx context.Context, p plan.Prompts, seed uint64, tok *tokenizer.Tokenizer) (*dataset, error) {
	file, err := datafile.Open(p.Dataset)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	d, mostTurns := &dataset{}, 0
	parser := sampleParser{plan: p, file: file, folder: filepath.Dir(p.Dataset), pictures: map[string]picture{}, models: map[string]bool{}}
	if err := d.read(ctx, &parser); err != nil {
		return nil, err
	}
	assigned := []string{p.Column("system"), p.Column("session")}
	if p.Trace == "" {
		assigned = append(assigned, p.Column("output_tokens"))
	}
	if err := checkAssigned(file, assigned...); err != nil {
		return nil, err
	}
	if err := d.filter(ctx, p, tok); err != nil {
		return nil, err
	}
	for _, s := range d.samples {
		mostTurns = max(mostTurns, len(s.turns))
		d.hasImages = d.hasImages || len(s.pictures) > 0
		d.hasBodies = d.hasBodies || s.body != nil
	}
	d.mostTurns = mostTurns
	d.columnNotes = parser.columns.notes("dataset", file.Columns())
	if len(parser.models) > 1 {
		d.notes = append(d.notes, "the dataset's rows name different models, and all go to the run's one: "+listed(slices.Sorted(maps.Keys(parser.models))))
	}
	if mostTurns > p.Turns {
		d.notes = append(d.notes, fmt.Sprintf("the dataset's sessions are sent as conversations, of up to %d turns; --requests, --rate and --concurrency count those", mostTurns))
	}
	switch {
	case len(d.samples) == 0:
		return nil, errors.New("has no prompts")
	case p.Turns > 1 && mostTurns == 1:
		return nil, errors.New("has no conversation of more than one turn; leave out --turns")
	case mostTurns > p.Turns && (d.hasImages || p.Images > 0):
		return nil, errors.New("has sessions of several turns, which cannot carry images")
	case p.Turns > 1 && d.hasImages:
		return nil, errors.New("has images, which only a request's last message carries; leave out --turns")
	}
	d.arrange(p, seed)
	return d, nil
}

// read gathers the file's samples, and joins the rows of each session.
func (d *dataset) read(ctx context.Context, parser *sampleParser) error {
	rows := parser.file.RowsOrLines
	if parser.plan.Column("prompt") != "" {
		rows = parser.file.Rows
	}
	sessions := map[string]int{}
	for row, err := range rows(sampleFields(parser.plan)) {
		if err != nil && row.Line == 0 {
			return withColumns(err, parser.file)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		s, err := parser.parse(row)
		if err != nil {
			return row.Blame(err)
		}
		s.line = row.Line
		first, begun := sessions[s.session]
		switch {
		case len(s.turns) == 0:
			d.skipped++
		case begun && s.session != "":
			if err := d.samples[first].join(s, parser.sessionTurns()); err != nil {
				return row.Blame(err)
			}
		default:
			sessions[s.session] = len(d.samples)
			d.samples = append(d.samples, s)
		}
	}
	return nil
}

// arrange shuffles the same way in every run, and lets the seed choose only where to start,
// so that one run can go on exactly where another ended.
func (d *dataset) arrange(p plan.Prompts, seed uint64) {
	count, start := len(d.samples), 0
	if p.DatasetOrder == "shuffled" {
		random.Rand(0, "dataset order", 0).Shuffle(count, func(i, j int) { d.samples[i], d.samples[j] = d.samples[j], d.samples[i] })
		start = random.Rand(seed, "dataset start", 0).IntN(count)
	}
	if p.DatasetSkip != nil {
		start = *p.DatasetSkip % count
	}
	d.samples = slices.Concat(d.samples[start:], d.samples[:start])
	firstUse := map[uint64]int{}
	for i, s := range d.samples {
		for _, p := range s.pictures {
			if first, used := firstUse[p.id]; !used {
				firstUse[p.id] = i
			} else if first < i {
				d.samples[i].repeated++
			}
		}
	}
}

// pictures are those of an item's own row, with the number that an earlier item had sent.
func (d *dataset) pictures(index int) (pictures []picture, repeated int) {
	s := d.samples[index%len(d.samples)]
	if index >= len(d.samples) {
		return s.pictures, len(s.pictures)
	}
	return s.pictures, s.repeated
}

// fromDataset counts tokens only now, since a run may send a small part of a large file.
// traced is the reply's length in a trace, if one gives the times.
func (s *Source) fromDataset(index, traced int) []prompt.Prompt {
	row, outputs := s.dataset.samples[index%len(s.dataset.samples)], s.outputLengths(index)
	turns := make([]prompt.Prompt, len(row.turns))
	for i, t := range row.turns {
		var ids []int
		// A server writes the tools into the prompt, once, before the messages.
		if i == 0 {
			ids = s.tok.Encode(gjson.GetBytes(t.fields, "tools").Raw)
		}
		for _, message := range t.messages {
			ids = append(ids, s.tok.Encode(textOf(message))...)
		}
		body := row.body
		if body == nil {
			body = t.fields
		}
		turns[i] = prompt.Prompt{
			Messages: slices.Clone(t.messages), Body: body, IDs: ids, InputTokens: len(ids),
			OutputTokens: outputs(cmp.Or(traced, t.outputTokens, len(s.tok.Encode(t.reply)))),
		}
	}
	return turns
}
