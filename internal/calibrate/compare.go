package calibrate

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Comparison sets one benchmark of a tool beside what the mock did for the same requests.
type Comparison struct {
	Tool    string `json:"tool"`
	Version string `json:"version,omitempty"`
	File    string `json:"file"`
	// Matched says how the measured requests were found among those served: "id", "all", "last" or "none".
	Matched string `json:"matched"`
	// Figures are under the tool's own names, and by its own definitions.
	Figures []Figure `json:"figures"`
}

// Figure is one number that the tool reported. True is nil where it is not known.
type Figure struct {
	Name string `json:"name"`
	// Statistic is "mean", "p50" or "p99", and empty for a total or a rate.
	Statistic string   `json:"statistic,omitempty"`
	Reported  float64  `json:"reported"`
	True      *float64 `json:"true"`
	// Error is Reported less True.
	Error *float64 `json:"error"`
}

// compare sets a result beside the requests that the mock served. alone says that no other benchmark used the mock.
func (c *Calibration) compare(r result, all []served, alone bool) Comparison {
	requests, matched := match(r, all, alone)
	comparison := Comparison{Tool: r.tool, Version: r.version, File: r.file, Matched: matched}
	for _, claim := range r.claims {
		covered := requests
		if claim.ids != nil && matched == "id" {
			covered = withIDs(all, claim.ids)
		}
		comparison.addClaim(claim, covered, r.percentiles)
	}
	var tokens *float64
	truth := truthOf(requests)
	if len(requests) > 0 {
		tokens = new(float64(truth.OutputTokens))
	}
	comparison.add("output_tokens", "", r.outputTokens, tokens)
	comparison.add("output_tokens_per_s", "", r.outputTokensPerS, truth.OutputTokensPerS)

	c.note("definitions", r.definitions+" The true figures follow the tool's definitions.")
	c.explainMatch(r, matched, len(all), alone)
	c.explainErrors(comparison)
	return comparison
}

// match finds the requests that a result covers. It finds none rather than guess.
func match(r result, all []served, alone bool) (requests []served, how string) {
	if byID := withIDs(all, r.ids); len(byID) == r.requests {
		return byID, "id"
	}
	if r.ids != nil || !alone || r.requests > len(all) {
		return nil, "none"
	}
	if r.requests == len(all) {
		return all, "all"
	}
	if !r.measuresLast {
		return nil, "none"
	}
	// vLLM gives ids to the requests that it measures, and none to its warm-up or to the probes that it sends meanwhile.
	named := slices.DeleteFunc(slices.Clone(all), func(s served) bool { return madeUpByMock(s.ID) })
	if len(named) == r.requests {
		return named, "id"
	}
	if len(named) > r.requests {
		all = named
	}
	// The measured requests should be the last ones, but only a matching count of tokens can confirm that.
	last := all[len(all)-r.requests:]
	if r.outputTokens != nil && *r.outputTokens == float64(truthOf(last).OutputTokens) {
		return last, "last"
	}
	return nil, "none"
}

// madeUpByMock reports whether an id has the form that the mock gives to a request that brought none.
func madeUpByMock(id string) bool {
	random, err := hex.DecodeString(id)
	return err == nil && len(random) == 16
}

func withIDs(all []served, ids []string) (requests []served) {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	for _, s := range all {
		if wanted[s.ID] {
			requests = append(requests, s)
		}
	}
	return requests
}

// percentiles is a tool's way to take a quantile. At least one of the requests must have a weight above zero.
type percentiles func(q float64, requests []served, of measure) float64

func interpolated(q float64, requests []served, of measure) float64 {
	return distribution(requests, of).Quantile(q)
}

// cumulative is the first value at which the weights reach the share q of their total.
// It divides each weight before adding it, as guidellm does, because the rounding decides a tie.
func cumulative(q float64, requests []served, of measure) float64 {
	values, weights := weigh(requests, of)
	stat.SortWeighted(values, weights)
	total, share := floats.Sum(weights), 0.0
	for i, weight := range weights {
		share += weight / total
		if share >= q {
			return values[i]
		}
	}
	return values[len(values)-1]
}

func weigh(requests []served, of measure) (values, weights []float64) {
	for _, s := range requests {
		if value, weight := of(s); weight > 0 {
			values = append(values, value)
			weights = append(weights, float64(weight))
		}
	}
	return values, weights
}

func (c *Comparison) addClaim(claim claim, requests []served, quantile percentiles) {
	var mean, p50, p99 *float64
	if values, weights := weigh(requests, claim.truth); len(values) > 0 {
		mean = new(stat.Mean(values, weights))
		if !claim.meanOnly {
			p50 = new(quantile(0.5, requests, claim.truth))
			p99 = new(quantile(0.99, requests, claim.truth))
		}
	}
	c.add(claim.name, "mean", claim.mean, mean)
	c.add(claim.name, "p50", claim.p50, p50)
	c.add(claim.name, "p99", claim.p99, p99)
}

func (c *Comparison) add(name, statistic string, reported, truth *float64) {
	if reported == nil {
		return
	}
	f := Figure{Name: name, Statistic: statistic, Reported: *reported, True: truth}
	if truth != nil {
		f.Error = new(*reported - *truth)
	}
	c.Figures = append(c.Figures, f)
}

func (c *Calibration) explainMatch(r result, matched string, served int, alone bool) {
	switch {
	case matched == "none":
		c.warn("unmatched_requests", fmt.Sprintf("%s reports %d requests, which cannot be picked out of the %d that the mock served, "+
			"so no error is given. Run one benchmark at a time against {url}, without a warm-up or with all its request records kept.",
			r.tool, r.requests, served))
	case matched == "last":
		c.note("warm_up", fmt.Sprintf("%s reports %d of the %d requests served, and does not say which. "+
			"They are taken to be the last, and the others its warm-up.", r.tool, r.requests, served))
	case alone && r.requests < served:
		c.note("warm_up", fmt.Sprintf("%s reports %d of the %d requests served. They were found by id; "+
			"the others, such as its warm-up, are left out of the comparison.", r.tool, r.requests, served))
	}
}

func (c *Calibration) explainErrors(comparison Comparison) {
	for _, f := range comparison.Figures {
		if f.Error == nil {
			continue
		}
		switch {
		case f.Name == "ttft_ms" && *f.Error < -1:
			c.warn("early_ttft", comparison.Tool+" reports a first token before the mock sent one. "+
				"It probably stops its clock at a chunk that carries only the role.")
		case f.Name == "output_tokens" && math.Abs(*f.Error) >= 1:
			c.warn("token_count", fmt.Sprintf("%s counted %.0f output tokens where the mock sent %.0f, which skews its figures per token. "+
				"Have it use the server's count, or give both the same --tokenizer.", comparison.Tool, f.Reported, *f.True))
		}
	}
}
