// Package scrape turns a server's Prometheus metrics into a reading whose names are the same for every server.
package scrape

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/inferpace/inferpace/loadtest/record"
)

// errUnknown says that a page holds no metrics of a server that is known here.
var errUnknown = errors.New("no metrics of vLLM, SGLang, Triton or llama.cpp")

// family is one server's metric names.
type family struct {
	name, prefix string
	read         func(metrics) record.ServerReading
}

// Parse reads a page in the Prometheus text format. Where it holds several servers' names, as the
// mock's does, the preferred family is taken. Where it holds the named model's series, other models' are left out.
func Parse(page, preferred, model string) (*record.ServerReading, error) {
	families := []family{
		{"vllm", "vllm:", readVLLM},
		{"sglang", "sglang:", readSGLang},
		{"llama.cpp", "llamacpp:", readLlamaCpp},
		{"triton", "nv_inference_", readTriton},
	}
	i := slices.IndexFunc(families, func(f family) bool { return f.name == preferred })
	if i > 0 {
		families = slices.Insert(families, 0, families[i]) // it is tried first
	}
	for _, f := range families {
		if found := collect(page, f.prefix, model); len(found) > 0 {
			reading := f.read(found)
			reading.Source = f.name
			return &reading, nil
		}
	}
	return nil, errUnknown
}

func readVLLM(m metrics) record.ServerReading {
	return record.ServerReading{
		Running: m.sum("num_requests_running"),
		Waiting: m.sum("num_requests_waiting"),
		KVUsage: cmp.Or(m.mean("kv_cache_usage_perc"), m.mean("gpu_cache_usage_perc")),
		Queue:   m.seconds("request_queue_time_seconds"),
		TTFT:    m.seconds("time_to_first_token_seconds"),
		ITL:     cmp.Or(m.seconds("inter_token_latency_seconds"), m.seconds("time_per_output_token_seconds")),
		E2E:     m.seconds("e2e_request_latency_seconds"),
		PrefixCache: cmp.Or(m.total("prefix_cache_hits_total", "prefix_cache_queries_total", 1),
			m.total("gpu_prefix_cache_hits_total", "gpu_prefix_cache_queries_total", 1)),
		ImageCache: m.total("mm_cache_hits_total", "mm_cache_queries_total", 1),
	}
}

// Drafts sums the draft tokens that vLLM has accepted, and counts its verification steps. It is nil without speculation.
func Drafts(page string) *record.Total {
	return collect(page, "vllm:spec_decode_", "").total("num_accepted_tokens_total", "num_drafts_total", 1)
}

func readSGLang(m metrics) record.ServerReading {
	// The counter is listed only from the first hit, and the prompts before that are misses.
	m["cached_tokens_total"] = append(m["cached_tokens_total"], 0)
	return record.ServerReading{
		Running:       m.sum("num_running_reqs"),
		Waiting:       m.sum("num_queue_reqs"),
		KVUsage:       m.mean("token_usage"),
		PrefixHitRate: m.mean("cache_hit_rate"),
		Queue:         m.seconds("queue_time_seconds"),
		TTFT:          m.seconds("time_to_first_token_seconds"),
		ITL:           cmp.Or(m.seconds("inter_token_latency_seconds"), m.seconds("time_per_output_token_seconds")),
		E2E:           m.seconds("e2e_request_latency_seconds"),
		PrefixCache:   m.total("cached_tokens_total", "prompt_tokens_total", 1),
	}
}

// readLlamaCpp has no time for a request: llama.cpp counts tokens, and no requests.
func readLlamaCpp(m metrics) record.ServerReading {
	return record.ServerReading{
		Running: m.sum("requests_processing"),
		Waiting: m.sum("requests_deferred"),
		KVUsage: m.mean("kv_cache_usage_ratio"),
		ITL:     m.total("tokens_predicted_seconds_total", "tokens_predicted_total", 1e3),
	}
}

// readTriton leaves out request_duration_us, which for a streaming model can end before its first token.
func readTriton(m metrics) record.ServerReading {
	return record.ServerReading{
		Waiting: m.sum("pending_request_count"),
		Queue:   m.total("queue_duration_us", "request_success", 1e-3),
		TTFT:    m.total("first_response_histogram_ms_sum", "first_response_histogram_ms_count", 1),
	}
}

// metrics holds the values of each metric's series, by its name without the family's prefix.
type metrics map[string][]float64

// collect goes line by line, and skips what it cannot read. Prometheus's own parser refuses a page for one
// repeated TYPE line, and builds every bucket, on a core that is timing streams.
func collect(page, prefix, model string) metrics {
	kept, otherModels := metrics{}, metrics{}
	modelFound := false
	quoted := strconv.Quote(model)
	for line := range strings.Lines(page) {
		line, ours := strings.CutPrefix(line, prefix)
		if !ours {
			continue
		}
		name, labels, value, ok := parseSample(line)
		if !ok || strings.HasSuffix(name, "_bucket") || repeatsRankZero(labels) {
			continue
		}
		owner := cmp.Or(label(labels, "model_name"), label(labels, "model"))
		switch owner {
		case quoted:
			modelFound = true
			kept[name] = append(kept[name], value)
		case "":
			kept[name] = append(kept[name], value)
		default:
			otherModels[name] = append(otherModels[name], value)
		}
	}
	// The server may know the model by another name, and then every model counts.
	if !modelFound {
		for name, values := range otherModels {
			kept[name] = append(kept[name], values...)
		}
	}
	return kept
}

// repeatsRankZero says whether a series repeats another: under tensor parallelism, each of SGLang's ranks can report the same batch.
func repeatsRankZero(labels string) bool {
	rank := label(labels, "tp_rank")
	return rank != "" && rank != `"0"` && label(labels, "dp_rank") == ""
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

func (m metrics) sum(name string) *float64 {
	if len(m[name]) == 0 {
		return nil
	}
	total := 0.0
	for _, value := range m[name] {
		total += value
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

// seconds reads a histogram of seconds.
func (m metrics) seconds(name string) *record.Total { return m.total(name+"_sum", name+"_count", 1e3) }
