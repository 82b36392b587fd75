package scrape

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/inferpace/inferpace/loadtest/record"
)

// series is one line of a page.
type series struct {
	labels string
	value  float64
}

// metrics holds each metric's series, by its name without the family's prefix.
type metrics map[string][]series

// collect goes line by line, and skips what it cannot read. Prometheus's own parser refuses a page for one
// repeated TYPE line, and builds every bucket, on a core that is timing streams.
func collect(page, prefix string) metrics {
	m := metrics{}
	for line := range strings.Lines(page) {
		line, ours := strings.CutPrefix(line, prefix)
		if !ours {
			continue
		}
		name, labels, value, ok := parseSample(line)
		if ok && !strings.HasSuffix(name, "_bucket") {
			m[name] = append(m[name], series{labels, value})
		}
	}
	return m
}

// parseSample splits `name{labels} value [time]`.
func parseSample(line string) (name, labels string, value float64, ok bool) {
	end := strings.IndexAny(line, "{ \t")
	if end < 0 {
		return "", "", 0, false
	}
	name, rest := line[:end], line[end:]
	closing := strings.LastIndexByte(rest, '}')
	if rest[0] == '{' && closing > 0 {
		labels, rest = rest[1:closing], rest[closing+1:]
	}
	text, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	value, err := strconv.ParseFloat(text, 64)
	summable := math.Abs(value) < 1e100 // false for NaN, and for what could add up to infinity
	return name, labels, value, err == nil && summable
}

// label returns a label's value, in its quotes, or "".
func label(labels, name string) string {
	for {
		key, rest, _ := strings.Cut(labels, "=")
		value, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return ""
		}
		if strings.Trim(key, ", ") == name {
			return value
		}
		labels = rest[len(value):]
	}
}

// filter returns the series whose labels pass a test.
func (m metrics) filter(keep func(labels string) bool) metrics {
	kept := metrics{}
	for name, all := range m {
		for _, s := range all {
			if keep(s.labels) {
				kept[name] = append(kept[name], s)
			}
		}
	}
	return kept
}

// where returns the series in which a label has the given value.
func (m metrics) where(name, value string) metrics {
	quoted := strconv.Quote(value)
	return m.filter(func(labels string) bool { return label(labels, name) == quoted })
}

// ofModel leaves out other models' series. If none is the model's, the server knows it by another name, and all are kept.
func (m metrics) ofModel(model string) metrics {
	quoted := strconv.Quote(model)
	found := false
	kept := m.filter(func(labels string) bool {
		owner := cmp.Or(label(labels, "model_name"), label(labels, "model"))
		found = found || owner == quoted
		return owner == quoted || owner == ""
	})
	if !found {
		return m
	}
	return kept
}

// shardRank matches the labels that tell apart processes which work on the same batch.
var shardRank = regexp.MustCompile(`\b(tp|pp|moe_ep)_rank="\d+"`)

// oncePerBatch keeps the highest of the series that differ only in such ranks, since each rank can report the whole batch.
func (m metrics) oncePerBatch() metrics {
	kept := metrics{}
	for name, all := range m {
		places := map[string]int{}
		for _, s := range all {
			batch := shardRank.ReplaceAllString(s.labels, "")
			i, seen := places[batch]
			if seen && batch != s.labels {
				kept[name][i].value = max(kept[name][i].value, s.value)
				continue
			}
			places[batch] = len(kept[name])
			kept[name] = append(kept[name], s)
		}
	}
	return kept
}

func (m metrics) has(name string) bool { return len(m[name]) > 0 }

// sum adds up the series of the named metrics. It is nil if there are none.
func (m metrics) sum(names ...string) *float64 {
	if !slices.ContainsFunc(names, m.has) {
		return nil
	}
	total := 0.0
	for _, name := range names {
		for _, s := range m[name] {
			total += s.value
		}
	}
	return &total
}

func (m metrics) mean(name string) *float64 {
	total := m.sum(name)
	if total != nil {
		*total /= float64(len(m[name]))
	}
	return total
}

func (m metrics) total(sumName, countName string, scale float64) *record.Total {
	sum, count := m.sum(sumName), m.sum(countName)
	if sum == nil || count == nil {
		return nil
	}
	return &record.Total{Sum: *sum * scale, Count: *count}
}

// histogram reads a histogram in its own unit.
func (m metrics) histogram(name string) *record.Total { return m.total(name+"_sum", name+"_count", 1) }

// seconds reads a histogram of seconds.
func (m metrics) seconds(name string) *record.Total { return m.total(name+"_sum", name+"_count", 1e3) }
