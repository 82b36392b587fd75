package fit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/results/folders"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/schedule"
	"github.com/inferpace/inferpace/loadtest/plan"
	"github.com/inferpace/inferpace/loadtest/record"
)

// Probe is a short set of loads that shows a server's costs. It sizes each by what the last one showed.
type Probe struct {
	MaxConcurrency int `yaml:"max_concurrency" env:"MAX_CONCURRENCY" group:"Probe" help:"most requests to send at once"`
	MaxInputTokens int `yaml:"max_input_tokens" env:"MAX_INPUT_TOKENS" group:"Probe" help:"longest prompt to send"`
}

// DefaultProbe suits one GPU server.
func DefaultProbe() Probe { return Probe{MaxConcurrency: 128, MaxInputTokens: 4096} }

// Runner runs one load, and returns its records.
type Runner func(name string, p plan.Plan) (*record.Folder, error)

const (
	usualPrompt, shortPrompt = 128, 32
	spread                   = 0.45
	fewSlots                 = 8
	fewestAlone, mostAlone   = 5, 20
	shortReply, longReply    = 24, 128
	// A prefill or a reply should take about a second, the lone requests of a run a few, and the heaviest run half a minute.
	phaseMS, loneRunMS, heavyRunMS = 1000.0, 5000.0, 30_000.0
)

// Validate reports the first setting that cannot be used.
func (p Probe) Validate() error {
	return cmp.Or(
		settings.Between("max_concurrency", p.MaxConcurrency, 1, 1<<16),
		settings.Between("max_input_tokens", p.MaxInputTokens, usualPrompt, 1<<20),
	)
}

// probing is a probe under way.
type probing struct {
	base    plan.Plan
	runner  Runner
	folders []*record.Folder
}

// pace is the medians of a run's successes.
type pace struct {
	ttftMS, tpotMS, wallMS float64
	succeeded, failed      int
	firstError             string
}

// Run probes the server that base points at, and returns the runs.
func (p Probe) Run(base plan.Plan, runner Runner) ([]*record.Folder, error) {
	base.Seed = schedule.Settle(base).Seed
	s := &probing{base: base, runner: runner}
	usual, err := s.alone(usualPrompt, pace{ttftMS: phaseMS})
	if err != nil {
		return nil, err
	}
	if usual.succeeded == 0 {
		return nil, fmt.Errorf("no request of the probe succeeded: %s", usual.firstError)
	}
	// Both a prefill and a reply should take about phaseMS.
	longest := min(p.MaxInputTokens, max(3*usualPrompt, int(usualPrompt*phaseMS/usual.ttftMS)))
	output := min(longReply, max(shortReply, int(phaseMS/usual.tpotMS)))
	longest, err = s.varyPrompts(longest, usual)
	if err != nil {
		return s.folders, err
	}
	if p.MaxConcurrency > 1 {
		if err := s.sendPairs(); err != nil {
			return s.folders, err
		}
	}
	err = s.climb(p.MaxConcurrency, longest, output)
	return s.folders, err
}

// varyPrompts sends lone prompts of other lengths and with a shared prefix, and returns the longest that the server took.
func (s *probing) varyPrompts(longest int, usual pace) (int, error) {
	slow := pace{ttftMS: min(phaseMS, usual.ttftMS*float64(longest)/usualPrompt/2), tpotMS: usual.tpotMS}
	for ; longest > usualPrompt; longest /= 2 {
		seen, err := s.alone(longest, slow)
		if err != nil {
			return 0, err
		}
		if seen.succeeded > 0 {
			break
		}
	}
	longest = max(longest, usualPrompt)
	if _, err := s.alone(shortPrompt, usual); err != nil {
		return 0, err
	}
	// Kernels and caches work in blocks, so real costs are not smooth. Many lengths average that out.
	varied := s.lone(longest/2, slow)
	varied.LengthDistribution = "uniform"
	varied.InputSpread = spread
	varied.Requests *= 2
	if _, err := s.run("input-varied", varied); err != nil {
		return 0, err
	}
	shared := s.lone(longest/2, slow)
	shared.PrefixTokens = longest / 4
	shared.Requests = fewestAlone
	_, err := s.run("shared-prefix", shared)
	return longest, err
}

func (s *probing) alone(input int, like pace) (pace, error) {
	return s.run(fmt.Sprintf("input-%d", input), s.lone(input, like))
}

// lone plans requests one at a time: a few, or more where they are quick.
func (s *probing) lone(input int, like pace) plan.Plan {
	p := s.base
	p.Concurrency = 1
	p.InputTokens = &input
	p.OutputTokens = new(shortReply)
	requestMS := like.ttftMS + like.tpotMS*shortReply
	p.Requests = min(mostAlone, max(fewestAlone, int(loneRunMS/requestMS)))
	return p
}

// sendPairs sends waves of two. Whether they share a step is a race, so one or two bursts do not tell.
func (s *probing) sendPairs() error {
	p := s.base
	p.Batch = 2
	p.Requests = 2 * fewestAlone
	p.InputTokens = new(usualPrompt)
	p.OutputTokens = new(shortReply / 4)
	_, err := s.run("pairs", p)
	return err
}

// climb raises the concurrency until requests queue or are refused, or the next run would be too long.
// Replies vary, so that streams start and end apart and every batch size is seen.
func (s *probing) climb(most, longest, output int) error {
	p := s.base
	p.OutputTokens = &output
	p.Duration = 6 * time.Second
	p.LengthDistribution = "uniform"
	p.OutputSpread = spread
	for width := min(3, most); p.Concurrency < width && width > 1; width = min(most, widthAfter(width)) {
		p.Concurrency = width
		p.Requests = 8 * width
		p.InputTokens = new(max(usualPrompt, longest/4))
		// Long prompts beside a few streams show how prefills are chunked, on a server that is quick enough for them.
		if width < fewSlots && longest >= 8*usualPrompt {
			p.InputTokens = &longest
		}
		// Varied prompts tell a KV pool from slots. In a small run, one ragged burst would outweigh the rest.
		if width > fewSlots {
			p.InputSpread = spread
		}
		seen, err := s.run(fmt.Sprintf("concurrency-%d", width), p)
		if err != nil {
			return err
		}
		if seen.failed > p.Concurrency/8 || seen.wallMS > heavyRunMS {
			break
		}
		twin, err := Fit(s.folders)
		foundLimit := err == nil && twin.Config.MaxNumSeqs+twin.Config.KVBlocks > 0
		if foundLimit {
			break
		}
	}
	return nil
}

func (s *probing) run(name string, p plan.Plan) (seen pace, err error) {
	number := len(s.folders) + 1
	p.Seed = new(random.Seed(*s.base.Seed, "probe", uint64(number)) >> 32)
	if number > 1 {
		p.Warmup = 0
	}
	folder, err := s.runner(fmt.Sprintf("%d-%s", number, name), p)
	if err != nil {
		return seen, err
	}
	s.folders = append(s.folders, folder)
	var ttfts, tpots []float64
	for r, err := range folders.Requests(folder, nil) {
		if err != nil {
			return seen, err
		}
		if r.Error != nil {
			seen.failed++
			seen.firstError = cmp.Or(seen.firstError, r.Error.Message)
		} else if len(r.EventsMS) > 0 {
			seen.succeeded++
			seen.wallMS = max(seen.wallMS, r.StartMS+r.E2EMS)
			ttfts = append(ttfts, r.EventsMS[0])
			tpots = append(tpots, (r.E2EMS-r.EventsMS[0])/shortReply)
		}
	}
	seen.ttftMS = max(shortestMS, median(ttfts))
	seen.tpotMS = max(shortestMS, median(tpots))
	return seen, nil
}

// widthAfter goes 3, 8, 32, 128 and so on.
func widthAfter(width int) int {
	if width < fewSlots {
		return fewSlots
	}
	return 4 * width
}
