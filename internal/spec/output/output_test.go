package output

import (
	"slices"
	"testing"
)

func TestEachMethodGroupsTokens(t *testing.T) {
	const total, perStep, bufferSize = 7, 2, 3
	for _, c := range []struct {
		method   string
		streamed bool
		ends     []int
	}{
		{Yield, true, []int{2, 4, 6, 7}},
		{Buffer, true, []int{3, 6, 7}},
		{Wait, true, []int{7}},
		{Buffer, false, []int{7}},
	} {
		size := SizeOf(c.method, bufferSize, c.streamed)
		var ends []int
		for sent, made := 0, 0; made < total; {
			made = min(made+perStep, total)
			for sent < made && size.NextEnd(sent, made, total) <= made {
				sent = size.NextEnd(sent, made, total)
				ends = append(ends, sent)
			}
		}
		if !slices.Equal(ends, c.ends) {
			t.Errorf("%s, streamed %t: events end at %v, want %v", c.method, c.streamed, ends, c.ends)
		}
	}
}
