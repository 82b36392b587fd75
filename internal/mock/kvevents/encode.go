package kvevents

import (
	"encoding/binary"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/inferpace/inferpace/internal/mock/chattemplate"
	"github.com/inferpace/inferpace/internal/mock/engine"
)

const medium = "GPU"

// encode writes a batch in msgpack: its time, its events and the rank.
func (o Options) encode(now time.Time, changes []engine.BlockEvent) []byte {
	events := group(changes)
	e := &encoder{Options: o}
	e.out = msgp.AppendArrayHeader(e.out, 3)
	e.out = msgp.AppendFloat64(e.out, float64(now.UnixMicro())/1e6)
	e.list(len(events))
	for _, blocks := range events {
		switch blocks[0].Change {
		case engine.Stored:
			e.stored(blocks)
		case engine.Evicted:
			e.removed(blocks)
		case engine.Cleared:
			e.begin("AllBlocksCleared", 0)
		}
	}
	return msgp.AppendInt(e.out, o.Rank)
}

// group joins the changes that one event can tell: a chain of stored blocks, or evictions in a row.
func group(changes []engine.BlockEvent) (events [][]engine.BlockEvent) {
	start := 0
	for i := 1; i <= len(changes); i++ {
		if i == len(changes) || !continues(changes[i-1], changes[i]) {
			events = append(events, changes[start:i])
			start = i
		}
	}
	return events
}

func continues(last, next engine.BlockEvent) bool {
	if last.Change != next.Change {
		return false
	}
	return next.Change != engine.Stored || next.Parent == last.Hash
}

type encoder struct {
	Options
	out []byte
}

func (e *encoder) stored(blocks []engine.BlockEvent) {
	first := blocks[0]
	e.begin("BlockStored", 7)
	e.hashes(blocks)
	e.key("parent_block_hash")
	if first.Parent == 0 {
		e.null()
	} else {
		e.hash(first.Parent)
	}
	e.key("token_ids")
	e.list(len(blocks) * e.BlockSize)
	for _, block := range blocks {
		for _, id := range block.TokenIDs {
			e.number(id)
		}
		for range e.BlockSize - len(block.TokenIDs) {
			e.number(chattemplate.MediaToken)
		}
	}
	e.key("block_size")
	e.number(e.BlockSize)
	e.key("lora_id")
	e.null()
	e.key("medium")
	e.text(medium)
	e.key("lora_name")
	if first.Adapter == "" {
		e.null()
	} else {
		e.text(first.Adapter)
	}
}

func (e *encoder) removed(blocks []engine.BlockEvent) {
	e.begin("BlockRemoved", 2)
	e.hashes(blocks)
	e.key("medium")
	e.text(medium)
}

// begin opens an event that has a number of fields after its tag.
func (e *encoder) begin(tag string, fields int) {
	if e.Arrays {
		e.list(1 + fields)
	} else {
		e.out = msgp.AppendMapHeader(e.out, uint32(1+fields))
	}
	e.key("type")
	e.text(tag)
}

// key names the next field. An array has the same fields in the same order, without their names.
func (e *encoder) key(name string) {
	if !e.Arrays {
		e.text(name)
	}
}

func (e *encoder) hashes(blocks []engine.BlockEvent) {
	e.key("block_hashes")
	e.list(len(blocks))
	for _, block := range blocks {
		e.hash(block.Hash)
	}
}

// hash always takes all eight bytes, since some releases of llm-d refuse a narrower integer.
func (e *encoder) hash(hash uint64) {
	const uint64Marker = 0xcf
	e.out = binary.BigEndian.AppendUint64(append(e.out, uint64Marker), hash)
}

func (e *encoder) list(length int)  { e.out = msgp.AppendArrayHeader(e.out, uint32(length)) }
func (e *encoder) number(n int)     { e.out = msgp.AppendUint(e.out, uint(n)) }
func (e *encoder) text(text string) { e.out = msgp.AppendString(e.out, text) }
func (e *encoder) null()            { e.out = msgp.AppendNil(e.out) }
