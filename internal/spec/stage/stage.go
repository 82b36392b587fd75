// Package stage reads the stages of a load, such as "30s:rate=10" and "1m:concurrency=1..64".
package stage

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// MaxLevel bounds a rate, a concurrency and a wave, far above what one machine can send.
const MaxLevel = 1_000_000

// maxLength keeps the sum of a plan's stages within a time.Duration.
const maxLength = 365 * 24 * time.Hour

// Stage is a span in which the load moves evenly from one level to another, or holds if they are equal.
type Stage struct {
	Length time.Duration
	// Open says that the levels are rates. Otherwise they are concurrencies.
	Open     bool
	From, To float64
}

// Parse reads a plan's stages, which are all of one kind.
func Parse(specs []string) ([]Stage, error) {
	var (
		stages []Stage
		length time.Duration
		peak   float64
	)
	for _, spec := range specs {
		s, err := parse(spec)
		if err != nil {
			return nil, fmt.Errorf("%q %w", spec, err)
		}
		if len(stages) > 0 && s.Open != stages[0].Open {
			return nil, errors.New("must all set rate, or all set concurrency")
		}
		if s.Length > maxLength-length {
			return nil, errors.New("must last a year at most")
		}
		stages = append(stages, s)
		length += s.Length
		peak = max(peak, s.From, s.To)
	}
	if len(stages) > 0 && peak == 0 {
		return nil, errors.New("would send nothing: give one of them a level above 0")
	}
	return stages, nil
}

func parse(spec string) (Stage, error) {
	length, setting, _ := strings.Cut(strings.ReplaceAll(spec, " ", ""), ":")
	kind, levels, _ := strings.Cut(setting, "=")
	s := Stage{Open: kind == "rate"}
	var err error
	s.Length, err = time.ParseDuration(length)
	knownKind := kind == "rate" || kind == "concurrency"
	if err != nil || s.Length <= 0 || !knownKind {
		return s, errors.New("is not a stage: write 30s:rate=10, 30s:concurrency=8 or, for a ramp, 1m:rate=10..50")
	}
	from, to, ramps := strings.Cut(levels, "..")
	if !ramps {
		to = from
	}
	s.From, err = s.level(from)
	if err != nil {
		return s, err
	}
	s.To, err = s.level(to)
	return s, err
}

func (s Stage) level(text string) (float64, error) {
	level, err := strconv.ParseFloat(text, 64)
	inRange := level >= 0 && level <= MaxLevel
	if err != nil || !inRange {
		return 0, fmt.Errorf("needs a level from 0 to %d, not %q", MaxLevel, text)
	}
	if !s.Open && level != math.Trunc(level) {
		return 0, fmt.Errorf("needs a whole concurrency, not %s", text)
	}
	return level, nil
}
