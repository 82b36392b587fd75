package tokenizer

import "hash/maphash"

// A vocabulary is packed into memory that holds no pointers. As strings, its hundred thousand tokens
// would be most of each garbage collection's work, which takes time from streams that are due.

// packed holds texts end to end.
type packed []byte

// extent is where one text lies in a packed.
type extent struct{ start, end uint32 }

func (p *packed) add(text string) extent {
	start := len(*p)
	*p = append(*p, text...)
	return extent{uint32(start), uint32(len(*p))}
}

func (p packed) at(e extent) []byte { return p[e.start:e.end:e.end] }

// index finds a token's id by its text.
type index struct {
	seed  maphash.Seed
	texts packed
	// entries is keyed by the text's hash, or by the next key that is free.
	entries map[uint64]entry
}

type entry struct {
	text extent
	id   int32
}

func newIndex(size int) *index {
	const usualTokenBytes = 7
	return &index{seed: maphash.MakeSeed(), texts: make(packed, 0, usualTokenBytes*size), entries: make(map[uint64]entry, size)}
}

// set returns where the text lies among the index's own.
func (x *index) set(text string, id int32) extent {
	key, _ := x.find(text)
	e := entry{x.texts.add(text), id}
	x.entries[key] = e
	return e.text
}

// id is none for a text that is no token.
func (x *index) id(text string) int32 {
	_, id := x.find(text)
	return id
}

func (x *index) find(text string) (key uint64, id int32) {
	for key = maphash.String(x.seed, text); ; key++ {
		e, ok := x.entries[key]
		if !ok {
			return key, none
		}
		if string(x.texts.at(e.text)) == text {
			return key, e.id
		}
	}
}
