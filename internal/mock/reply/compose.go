package reply

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/inferpace/inferpace/internal/mock/schema"
	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/prose"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
	"github.com/inferpace/inferpace/mockserver/config"
)

// defaultTokens is the length of a reply that nothing else bounds.
const defaultTokens = 128

// Input is all that one choice's reply depends on.
type Input struct {
	Spec
	// Seed stands for the server, the prompt and the choice. The request's own is Spec.Seed.
	Seed uint64
	// Said is what echoed and canned replies answer.
	Said string
	// Tokens, if above 0, replaces the configured length of a plain reply.
	Tokens int
	// Room, if above 0, is how many tokens the context still holds.
	Room int
	// Choices is how many the request has. They share the work that its schemas may take.
	Choices int
}

// Composer writes one model's replies. It is safe for concurrent use.
type Composer struct {
	settings  config.Replies
	rules     []rule
	tokenizer *tokenizer.Tokenizer
	prose     *prose.Writer
	// blank is a token of white space, which lengthens JSON without changing its value.
	blank int
}

// New returns the composer of one model.
func New(settings config.Replies, tok *tokenizer.Tokenizer) (*Composer, error) {
	writer, err := prose.New(tok)
	if err != nil {
		return nil, err
	}
	rules, err := compileRules(settings.Canned)
	if err != nil {
		return nil, err
	}
	newline := tok.Encode("\n")
	if len(newline) == 0 {
		return nil, fmt.Errorf("the tokenizer %s has no token for a line break", tok.Name())
	}
	return &Composer{settings: settings, rules: rules, tokenizer: tok, prose: writer, blank: newline[len(newline)-1]}, nil
}

// Compose writes a reply. An error means that the request asks for the impossible.
func (c *Composer) Compose(in Input) (Reply, error) {
	if stops := max(len(in.Stop), len(in.StopIDs), len(in.StopPatterns)); stops > maxStops {
		return Reply{}, fmt.Errorf("a request may have %d stop strings, and as many stop ids and patterns, not %d", maxStops, stops)
	}
	if len(in.Tools) > maxTools {
		return Reply{}, fmt.Errorf("a request may offer %d tools, not %d", maxTools, len(in.Tools))
	}
	d := draft{Composer: c, in: in, rand: random.Rand(in.Seed, "reply", in.Spec.Seed)}
	d.limit = math.MaxInt32
	if in.MaxTokens != 0 {
		d.limit = min(d.limit, in.MaxTokens)
	}
	if in.Room != 0 {
		d.limit = min(d.limit, in.Room)
	}
	if err := d.write(); err != nil {
		return Reply{}, err
	}
	d.lengthen()
	d.decode(c.tokenizer)
	d.applyStops(in.Spec)
	if err := d.applyStopPatterns(); err != nil {
		return Reply{}, fmt.Errorf("a stop pattern cannot be used: %w", err)
	}
	return d.Reply, nil
}

// draft is a reply that is being written.
type draft struct {
	*Composer
	Reply
	in    Input
	rand  *rand.Rand
	limit int
	// structured is set once the reply holds something that prose must not follow.
	structured bool
}

func (d *draft) maker() schema.Maker { return schema.Maker{Rand: d.rand, Choices: d.in.Choices} }

// write adds what the model would say if it were left to end by itself.
func (d *draft) write() error {
	if canned, ok := d.match(d.in); ok {
		return d.writeCanned(canned)
	}
	if d.in.Reason {
		d.addProse(Reasoning, cmp.Or(d.in.ReasoningTokens, d.settings.ReasoningTokens))
	}
	switch {
	case d.callsTools():
		return d.writeCalls()
	case d.in.Schema != nil:
		value, err := d.maker().Value(d.in.Schema)
		return d.addStructured("JSON schema", value, err)
	case d.in.Pattern != "":
		text, err := d.maker().Matching(d.in.Pattern)
		return d.addStructured("regular expression", text, err)
	case d.in.Grammar != "":
		text, err := d.maker().Sentence(d.in.Grammar)
		return d.addStructured("grammar", text, err)
	case len(d.in.OneOf) > 0:
		return d.addStructured("choice", d.in.OneOf[d.rand.IntN(len(d.in.OneOf))], nil)
	case d.settings.ReplyText != "":
		d.addText(Part{Kind: Content}, d.settings.ReplyText)
	case d.settings.ReplyEcho:
		d.addText(Part{Kind: Content}, d.in.Said)
	default:
		d.addProse(Content, d.naturalLength())
	}
	return nil
}

// addStructured adds the text that was made to fit a constraint, unless that failed.
func (d *draft) addStructured(constraint, text string, err error) error {
	if err != nil {
		return fmt.Errorf("the %s cannot be used: %w", constraint, err)
	}
	d.structured = true
	d.addText(Part{Kind: Content}, text)
	return nil
}

// naturalLength is where a plain answer would end if it had no limit.
func (d *draft) naturalLength() int {
	switch {
	case d.in.Tokens > 0:
		return d.in.Tokens
	case d.settings.ReplyTokens > 0:
		factor := random.Factor(d.rand, d.settings.ReplyDistribution, d.settings.ReplySpread)
		return int(max(1, min(math.MaxInt32, math.Round(float64(d.settings.ReplyTokens)*factor))))
	case d.in.MaxTokens > 0:
		return math.MaxInt
	default:
		return defaultTokens
	}
}

// lengthen goes on past the reply's own end, as far as the request demands.
func (d *draft) lengthen() {
	length := max(1, d.in.MinTokens)
	if d.in.IgnoreEOS && d.in.MaxTokens > 0 {
		length = d.limit
	}
	missing := min(length, d.limit) - len(d.IDs)
	if d.structured && len(d.Parts) > 0 {
		for range missing {
			d.IDs = append(d.IDs, d.blank)
		}
		d.Parts[len(d.Parts)-1].To = len(d.IDs)
	} else {
		d.addProse(Content, missing)
	}
	if length >= d.limit && (d.in.IgnoreEOS || d.in.MinTokens > 0) {
		d.Finish = Length
	}
}

func (d *draft) addProse(kind PartKind, tokens int) {
	d.IDs = d.prose.Append(d.IDs, d.rand, d.fit(tokens))
	d.closePart(Part{Kind: kind})
}

func (d *draft) addText(part Part, text string) {
	// A long text is only tokenized until it is clear that the limit cuts it, since every choice pays for that.
	const margin = 16
	var ids []int
	for size := 8 * (min(d.limit, len(text)) + margin); len(ids)-margin <= d.limit; size *= 2 {
		ids = d.tokenizer.Encode(text[:min(size, len(text))])
		if size >= len(text) {
			break
		}
	}
	d.IDs = append(d.IDs, ids[:d.fit(len(ids))]...)
	d.closePart(part)
}

// fit is how many of the wanted tokens the limit allows. It notes when that is not all.
func (d *draft) fit(wanted int) int {
	room := d.limit - len(d.IDs)
	if wanted > room {
		d.Finish = Length
	}
	return max(0, min(wanted, room))
}

// closePart makes a part of the newest tokens. They extend the last part if it is of the same kind, and no tool call.
func (d *draft) closePart(part Part) {
	part.To = len(d.IDs)
	if len(d.Parts) > 0 {
		last := &d.Parts[len(d.Parts)-1]
		if last.Kind == part.Kind && part.Kind != ToolCall {
			last.To = part.To
		}
		part.From = last.To
	}
	if part.From < part.To {
		d.Parts = append(d.Parts, part)
	}
}
