package tokenizer

import "testing"

func TestTextsOfOneHashKeepTheirOwnIDs(t *testing.T) {
	x := newIndex(0)
	taken, _ := x.find("b")
	x.entries[taken] = entry{x.texts.add("a"), 1}
	if id := x.id("b"); id != none {
		t.Errorf("b was taken for token %d", id)
	}
	if x.set("b", 2); x.id("b") != 2 || x.entries[taken].id != 1 {
		t.Errorf("b is token %d, and what it met is token %d", x.id("b"), x.entries[taken].id)
	}
}
