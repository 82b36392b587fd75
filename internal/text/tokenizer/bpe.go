package tokenizer

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

const none = -1

// bpe encodes one word: it starts from single bytes or characters, and joins the best-ranked pair until none is left.
type bpe struct {
	ids *index
	// merges is nil in a tiktoken vocabulary, where any pair that spells a token ranks as that token's id.
	merges map[[2]int32]merge
	// wholeWords takes a word that is in the vocabulary as it is, whatever the merges would make of it.
	wholeWords bool
	// byteLevel starts from bytes. Otherwise byteFallback may spell a character that has no token as bytes.
	byteLevel, byteFallback bool
	byteIDs                 [256]int32
	// unknown stands for what has no token, once for a whole run if fuseUnknown. If it is none, that text is dropped.
	unknown     int32
	fuseUnknown bool
}

type merge struct{ rank, id int32 }

// symbol is a token in a linked list over a word.
type symbol struct {
	id, prev, next int32
	// start and end place it in the word, where merges go by spelling.
	start, end int32
	// withNext is what joining the next symbol would give; its rank is none if they do not join.
	withNext merge
}

// merger is memory that the words of one text share.
type merger struct {
	symbols []symbol
	queue   queue
}

func (b *bpe) indexBytes() {
	for value := range b.byteIDs {
		if b.byteLevel {
			b.byteIDs[value] = b.ids.id(string([]byte{byte(value)}))
		} else {
			b.byteIDs[value] = b.ids.id(fmt.Sprintf("<0x%02X>", value))
		}
	}
}

func (b *bpe) appendWord(ids []int, word string, m *merger) []int {
	if b.wholeWords {
		if id := b.ids.id(word); id != none {
			return append(ids, int(id))
		}
	}
	m.symbols, m.queue = slices.Grow(m.symbols[:0], len(word)), slices.Grow(m.queue[:0], len(word))
	b.spell(word, m)
	if len(m.symbols) == 0 {
		return ids
	}
	b.join(word, m)
	for at := int32(0); at != none; at = m.symbols[at].next {
		ids = append(ids, int(m.symbols[at].id))
	}
	return ids
}

// spell lists the symbols that merging starts from.
func (b *bpe) spell(word string, m *merger) {
	for at, size := 0, 1; at < len(word); at += size {
		id := b.byteIDs[word[at]]
		if !b.byteLevel {
			_, size = utf8.DecodeRuneInString(word[at:])
			id = b.ids.id(word[at : at+size])
		}
		switch {
		case id != none:
			m.add(id, at)
		case b.byteFallback && b.hasBytes(word[at:at+size]):
			for i := at; i < at+size; i++ {
				m.add(b.byteIDs[word[i]], i)
			}
		case b.fuseUnknown && len(m.symbols) > 0 && m.symbols[len(m.symbols)-1].id == b.unknown:
		case b.unknown != none:
			m.add(b.unknown, at)
		}
	}
}

func (b *bpe) hasBytes(character string) bool {
	return !slices.ContainsFunc([]byte(character), func(value byte) bool { return b.byteIDs[value] == none })
}

func (m *merger) add(id int32, offset int) {
	at := int32(len(m.symbols))
	m.symbols = append(m.symbols, symbol{id: id, prev: at - 1, next: at + 1, start: int32(offset), end: int32(offset + 1)})
}

// join merges by a priority queue, because one word can be a whole prompt.
func (b *bpe) join(word string, m *merger) {
	symbols := m.symbols
	symbols[len(symbols)-1].next = none
	for at := range symbols {
		b.consider(word, m, int32(at))
	}
	for len(m.queue) > 0 {
		rank, at := m.queue.pop()
		left := &symbols[at]
		if left.withNext.rank != rank {
			continue
		}
		right := &symbols[left.next]
		left.id, left.end, left.next = left.withNext.id, right.end, right.next
		right.withNext.rank = none
		if left.next != none {
			symbols[left.next].prev = at
		}
		b.consider(word, m, at)
		if left.prev != none {
			b.consider(word, m, left.prev)
		}
	}
}

// consider queues the merge of a symbol with the next, if there is one.
func (b *bpe) consider(word string, m *merger, at int32) {
	left := &m.symbols[at]
	left.withNext.rank = none
	if left.next == none {
		return
	}
	right := &m.symbols[left.next]
	if b.merges == nil {
		id := b.ids.id(word[left.start:right.end])
		left.withNext = merge{rank: id, id: id}
	} else if found, ok := b.merges[[2]int32{left.id, right.id}]; ok {
		left.withNext = found
	}
	if left.withNext.rank != none {
		m.queue.push(left.withNext.rank, at)
	}
}

// queue is a min-heap of merges by rank, then by position. container/heap would allocate on each push.
type queue []uint64

func (q *queue) push(rank, at int32) {
	*q = append(*q, uint64(rank)<<32|uint64(at))
	heap := *q
	for i := len(heap) - 1; i > 0 && heap[i] < heap[(i-1)/2]; i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (q *queue) pop() (rank, at int32) {
	heap := *q
	top, last := heap[0], len(heap)-1
	heap[0], heap = heap[last], heap[:last]
	for parent, child := 0, 1; child < last; parent, child = child, 2*child+1 {
		if child+1 < last && heap[child+1] < heap[child] {
			child++
		}
		if heap[parent] <= heap[child] {
			break
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
	*q = heap
	return int32(top >> 32), int32(uint32(top))
}
