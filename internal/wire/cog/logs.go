package cog

import (
	"math"
	"strconv"
	"strings"
)

// Figure is one of the lines in which cog-triton's predictors log their performance.
type Figure string

// The figures, in the order that they are logged. Times are in seconds.
const (
	Tokens       Figure = "Tokens processed"
	ExpectedTPS  Figure = "Expected tokens per second"
	ServerTPS    Figure = "Serverside tokens per second"
	ExpectedE2E  Figure = "Expected execution time"
	ServerE2E    Figure = "Serverside execution time"
	ExpectedTTFT Figure = "Expected time to first token"
	ServerTTFT   Figure = "Serverside time to first token"
)

// Line logs a value as the predictors do: rounded to two places, and printed as Python prints it.
func (f Figure) Line(value float64) string {
	number := strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
	if f != Tokens && f != ExpectedTPS && !strings.Contains(number, ".") {
		number += ".0"
	}
	if f == ServerE2E || f == ExpectedTTFT || f == ServerTTFT {
		number += " seconds"
	}
	return string(f) + ": " + number + "\n"
}

// Read finds the figure in a prediction's logs. The first line counts, because the prompt is logged after it.
func (f Figure) Read(logs string) (value float64, found bool) {
	for line := range strings.Lines(logs) {
		if rest, ok := strings.CutPrefix(line, string(f)+":"); ok {
			number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			value, err := strconv.ParseFloat(number, 64)
			return value, err == nil && value >= 0 && value <= math.MaxInt32
		}
	}
	return 0, false
}
