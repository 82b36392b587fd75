package reply

import (
	"slices"
	"sort"
	"strings"

	"github.com/inferpace/inferpace/internal/mock/schema"
)

// maxStops bounds the searches through a reply. vLLM allows 4 strings and 128 ids.
const maxStops = 256

// applyStops ends the reply with the first token that is a stop id or completes a stop string.
// As in vLLM, that token is counted, and none of the first MinTokens tokens can be it.
func (r *Reply) applyStops(spec Spec) {
	if spec.MinTokens >= len(r.IDs) {
		return
	}
	if token := r.firstOf(spec.StopIDs, spec.MinTokens); token >= 0 {
		end := r.offset(token)
		if spec.KeepStop {
			end = r.Ends[token]
		}
		r.cut(token+1, end)
	}
	stop, end := firstToEnd(r.Text, spec.Stop, int(r.offset(spec.MinTokens)))
	if stop == "" {
		return
	}
	token, _ := slices.BinarySearch(r.Ends, int32(end))
	if !spec.KeepStop {
		end -= len(stop)
	}
	r.cut(token+1, int32(end))
	r.StopString = stop
}

// applyStopPatterns ends the reply with the first token after which a pattern is found in its text.
func (d *draft) applyStopPatterns() error {
	if len(d.in.StopPatterns) == 0 {
		return nil
	}
	searcher := d.maker().Searcher()
	for _, pattern := range slices.Backward(d.in.StopPatterns) { // so that the first wins a tie
		if token := d.firstMatch(searcher, pattern); token < len(d.IDs) {
			d.cut(token+1, d.Ends[token])
			d.StopString = pattern
		}
	}
	return searcher.Err()
}

// firstMatch is the reply's length in tokens where there is no match.
func (d *draft) firstMatch(searcher schema.Searcher, pattern string) (token int) {
	token = min(d.in.MinTokens, len(d.IDs))
	switch {
	case strings.Contains(pattern, "$") || strings.Contains(pattern, `\b`):
		// Such a match can vanish with the next token, so the text's tail is tried after each.
		const tailTokens = 32
		for token < len(d.IDs) && !searcher.Finds(pattern, d.Slice(max(0, token+1-tailTokens), token+1)) {
			token++
		}
		return token
	case !searcher.Finds(pattern, d.Text):
		return len(d.IDs)
	}
	return token + sort.Search(len(d.IDs)-token, func(i int) bool { return searcher.Finds(pattern, d.Slice(0, token+i+1)) })
}

// firstOf finds the first token, from a given one on, that is among ids. It returns -1 if none is.
func (r *Reply) firstOf(ids []int, from int) int {
	if len(ids) == 0 {
		return -1
	}
	sorted := slices.Sorted(slices.Values(ids))
	for token := from; token < len(r.IDs); token++ {
		if _, found := slices.BinarySearch(sorted, r.IDs[token]); found {
			return token
		}
	}
	return -1
}

// firstToEnd finds the stop string whose match ends first, beyond the offset after.
func firstToEnd(text string, stops []string, after int) (found string, end int) {
	for _, stop := range stops {
		from := max(0, after-len(stop)+1)
		if stop == "" || from > len(text) {
			continue
		}
		at := strings.Index(text[from:], stop)
		if at < 0 {
			continue
		}
		stopEnd := from + at + len(stop)
		if found == "" || stopEnd < end {
			found, end = stop, stopEnd
		}
	}
	return found, end
}

// cut keeps the first tokens, and their text up to end.
func (r *Reply) cut(tokens int, end int32) {
	r.Finish = Stopped
	r.IDs, r.Ends, r.Text = r.IDs[:tokens], r.Ends[:tokens], r.Text[:end]
	for i := tokens - 1; i >= 0 && r.Ends[i] > end; i-- {
		r.Ends[i] = end
	}
	r.Parts = slices.DeleteFunc(r.Parts, func(p Part) bool { return p.From >= tokens })
	r.Parts[len(r.Parts)-1].To = tokens
}
