package engine

import (
	"container/heap"
	"time"
)

// deadlines is the one heap of sequences that wait for an instant, earliest first.
type deadlines []*Sequence

// set gives s a deadline, in place of any that it had.
func (d *deadlines) set(s *Sequence, due time.Duration) {
	s.due = due
	if s.heapIndex < 0 {
		heap.Push(d, s)
	} else {
		heap.Fix(d, s.heapIndex)
	}
}

func (d *deadlines) clear(s *Sequence) {
	if s.heapIndex >= 0 {
		heap.Remove(d, s.heapIndex)
	}
}

func (d deadlines) Len() int { return len(d) }

func (d deadlines) Less(i, j int) bool {
	if d[i].due != d[j].due {
		return d[i].due < d[j].due
	}
	return d[i].serial < d[j].serial
}

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].heapIndex, d[j].heapIndex = i, j
}

func (d *deadlines) Push(item any) {
	s := item.(*Sequence)
	s.heapIndex = len(*d)
	*d = append(*d, s)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	s := (*d)[last]
	(*d)[last] = nil
	*d = (*d)[:last]
	s.heapIndex = -1
	return s
}
