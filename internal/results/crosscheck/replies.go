package crosscheck

import (
	"cmp"
	"math"

	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

const (
	// Where over this share of the replies is caught out, the source is not believed in the others either.
	distrustShare = 0.05
	// A server's time may pass the client's by both of these, since it rounds, and may stop its clock after its last write.
	clockSlackMS, clockSlackShare = 2, 0.01
	// An image of ordinary size adds at least imageTokens to a prompt, in any model that counts them. Smaller ones may add hardly any.
	imageTokens, ordinaryPixels = 32, 224 * 224
)

// conflict counts the replies in which two values disagree, and sums both.
type conflict struct {
	count         int
	claimed, seen float64
}

func (c *conflict) add(claimed, seen float64) {
	c.count++
	c.claimed += claimed
	c.seen += seen
}

func (c *conflict) means() (claimed, seen float64) {
	return c.claimed / float64(c.count), c.seen / float64(c.count)
}

// replies sets each success against itself.
type replies struct {
	succeeded, timed int
	// tooLong has server times above the client's, and disordered those whose parts do not fit in their whole.
	tooLong, disordered conflict
	// recounted has output counts that both the events and the limit contradict, and tooFew those that only the events do.
	recounted, tooFew conflict
	// retokenized has the tokenizer's counts that gave way to the limit, and totals the server's totals that are not its sums.
	retokenized, totals conflict
	overCached          conflict
	withImages          int
	unseenImages        conflict
}

func (c *replies) add(r *record.Request, p plan.Plan) {
	c.succeeded++
	c.addClientsFindings(r.Tokens)
	c.checkTimes(r)
	c.checkOutput(r)
	c.checkCached(r)
	c.checkImages(r, p.ImageSize)
}

// addClientsFindings takes the counts that the client found at odds while it read the reply.
func (c *replies) addClientsFindings(t record.Tokens) {
	if t.Retokenized > 0 {
		c.retokenized.add(float64(t.Retokenized), float64(t.Output))
	}
	if t.ServerTotal > 0 {
		c.totals.add(float64(t.ServerTotal), float64(t.Input+t.Output))
	}
}

func exceeds(ms, boundMS float64) bool {
	return ms > boundMS+max(clockSlackMS, clockSlackShare*boundMS)
}

func (c *replies) checkTimes(r *record.Request) {
	s := r.Server
	if s == nil {
		return
	}
	c.timed++
	firstMS := r.E2EMS
	if len(r.EventsMS) > 0 {
		firstMS = r.EventsMS[0]
	}
	// A server may time a first token that had no text, but never a later one than the client saw.
	switch {
	case s.E2EMS != nil && exceeds(*s.E2EMS, r.E2EMS):
		c.tooLong.add(*s.E2EMS, r.E2EMS)
	case s.TTFTMS != nil && exceeds(*s.TTFTMS, firstMS):
		c.tooLong.add(*s.TTFTMS, firstMS)
	case s.QueueMS != nil && exceeds(*s.QueueMS, firstMS):
		c.tooLong.add(*s.QueueMS, firstMS)
	default:
		if c.inOrder(s) {
			return
		}
	}
	r.Server = &record.Server{Source: s.Source, IncludesQueue: s.IncludesQueue, Writes: s.Writes, TextHash: s.TextHash, EventsMS: s.EventsMS}
}

// inOrder says whether the server's instants follow each other: arrival, admission, first output and end.
func (c *replies) inOrder(s *record.Server) bool {
	instants := []*float64{s.TTFTMS, s.E2EMS}
	if s.IncludesQueue {
		instants = []*float64{s.QueueMS, s.TTFTMS, s.E2EMS}
	}
	earlier := 0.0
	for _, ms := range instants {
		if ms == nil {
			continue
		}
		if exceeds(earlier, *ms) {
			c.disordered.add(earlier, *ms)
			return false
		}
		earlier = *ms
	}
	return true
}

// checkOutput rests on an event holding at least one token. It may hold many, so few events alone prove nothing.
func (c *replies) checkOutput(r *record.Request) {
	if r.Tokens.OutputSource != record.FromServer || len(r.EventsMS) < 2 {
		return
	}
	counted := float64(r.Tokens.Output - r.Tokens.Hidden)
	events := float64(len(r.EventsMS))
	limit := float64(*cmp.Or(r.SentLimit, &r.Asked.OutputTokens) * max(1, len(r.Choices)))
	// A tool call's name and a reply's last bytes can take events of their own.
	tooFew := events > 1.1*counted+3
	tooMany := counted > 1.1*events+3 && !hasBulk(r)
	switch {
	case tooFew && events <= limit && events >= 0.9*limit, tooMany && events == limit:
		c.recounted.add(counted, events)
		r.Tokens.Output = len(r.EventsMS) + r.Tokens.Hidden
		r.Tokens.OutputSource = record.FromEvents
	case tooFew && !splitOnTheWay(r):
		c.tooFew.add(counted, events)
	}
}

// hasBulk says that the reply is known to have more tokens than events.
func hasBulk(r *record.Request) bool {
	return r.FirstEventTokens > 1 || r.Tokens.VerifySteps > 0 || r.LastTokenMS != nil
}

// splitOnTheWay says that the mock wrote no more events than it counted tokens, so that the others are a gateway's.
func splitOnTheWay(r *record.Request) bool {
	return r.Server != nil && r.Server.Writes > 0 && r.Server.Writes <= r.Tokens.Output
}

func (c *replies) checkCached(r *record.Request) {
	t := &r.Tokens
	if t.Cached == nil || *t.Cached <= t.Input {
		return
	}
	// Where the tester counted the prompt, it is that count which is rough.
	if t.InputSource != record.FromServer {
		t.Cached = new(t.Input)
		return
	}
	c.overCached.add(float64(*t.Cached), float64(t.Input))
	// Some APIs count only what was not cached as the prompt. The two then add up to what was sent.
	sent := float64(r.Asked.InputTokens)
	whole := t.Input + *t.Cached
	if sent > float64(t.Input) && math.Abs(float64(whole)-sent) <= 0.1*sent+50 {
		t.Input = whole
		return
	}
	t.Cached = nil
}

// checkImages looks for prompts that the server counts as if they were text alone. Text is prompt_drift's to check.
func (c *replies) checkImages(r *record.Request, size plan.ImageSize) {
	pixels := cmp.Or(size.Width*size.Height, ordinaryPixels)
	if r.Asked.Images == 0 || r.Turn > 0 || r.Tokens.InputSource != record.FromServer || pixels < ordinaryPixels {
		return
	}
	c.withImages++
	added := r.Tokens.Input - r.Asked.InputTokens
	if added < imageTokens*r.Asked.Images && added > -imageTokens {
		c.unseenImages.add(float64(r.Tokens.Input), float64(r.Asked.InputTokens))
	}
}

func (c *replies) report(f *Findings, outputConfirmed bool) {
	c.reportClientsFindings(f)
	c.reportTimes(f)
	c.reportOutput(f, outputConfirmed)
	if c.overCached.count > 0 {
		cached, input := c.overCached.means()
		f.warn("%d of %d replies count more tokens as cached (%.0f on average) than in the whole prompt (%.0f). The server, or a gateway, "+
			"probably leaves cached tokens out of the prompt. Where the two add up to what was sent, their sum is used; elsewhere the cached count is left out.",
			c.overCached.count, c.succeeded, cached, input)
	}
	// A tokenizer that is not the model's can hide an image in some prompts by chance, but not in most.
	if 2*c.unseenImages.count > c.withImages {
		counted, text := c.unseenImages.means()
		f.warn("%d of %d requests with images were counted at %.0f prompt tokens on average, and their text alone has %.0f. "+
			"The images probably did not reach the model, and the figures are then those of text. Check that the model and each gateway take images.",
			c.unseenImages.count, c.withImages, counted, text)
	}
}

func (c *replies) reportClientsFindings(f *Findings) {
	if c.retokenized.count > 0 {
		counted, limit := c.retokenized.means()
		f.warn("In %d of %d replies the tokenizer counted %.0f tokens on average, above the limit of %.0f, and the server gave no count. "+
			"The figures use the limit. The server's tokenizer is another, or its text lost spaces.", c.retokenized.count, c.succeeded, counted, limit)
	}
	if c.totals.count > 0 {
		total, sum := c.totals.means()
		f.warn("In %d of %d replies the server's total was %.0f tokens on average, and its prompt and output add up to %.0f. "+
			"The figures use those two. It may count hidden reasoning or cached tokens in the total alone.", c.totals.count, c.succeeded, total, sum)
	}
}

func (c *replies) reportTimes(f *Findings) {
	f.NoServerTimes = float64(c.tooLong.count+c.disordered.count) > distrustShare*float64(c.timed)
	outcome := "Their timings are left out."
	if f.NoServerTimes {
		outcome = "The server's timings and the overhead are left out."
	}
	if c.tooLong.count > 0 {
		server, client := c.tooLong.means()
		f.warn("In %d of %d replies the server's time (%.1f ms on average) is longer than the client's (%.1f ms), which would make the overhead negative. "+
			"Its timings probably have another unit or formula than is known here, or are a whole batch's. %s",
			c.tooLong.count, c.timed, server, client, outcome)
	}
	if c.disordered.count > 0 {
		earlier, later := c.disordered.means()
		f.warn("In %d of %d replies the server's timings are out of order: a moment at %.1f ms on average comes before one at %.1f ms. "+
			"They probably have another unit or formula than is known here. %s", c.disordered.count, c.timed, earlier, later, outcome)
	}
}

func (c *replies) reportOutput(f *Findings, confirmed bool) {
	if c.recounted.count > 0 {
		counted, events := c.recounted.means()
		f.warn("%d of %d replies were counted by the server at %.0f output tokens on average, but came in %.0f events, which matches their limit. "+
			"The events are used. The server's usage, or a gateway's, probably counts something else, such as one chunk or the prompt too.",
			c.recounted.count, c.succeeded, counted, events)
	}
	// Where the server's counters agree with its replies, a gateway has split tokens into several events.
	if c.tooFew.count == 0 || confirmed {
		return
	}
	outcome := "The server's count is used."
	if float64(c.tooFew.count) > distrustShare*float64(c.succeeded) {
		f.NoTokenRates = true
		outcome = noTokenRates
	}
	counted, events := c.tooFew.means()
	f.warn("%d of %d replies were counted by the server at %.0f output tokens on average, but came in %.0f events. "+
		"Either its usage is too low, or a gateway splits tokens into several events. %s", c.tooFew.count, c.succeeded, counted, events, outcome)
}

const noTokenRates = "TPOT and output tokens/s are left out."
