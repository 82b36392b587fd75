package kvevents

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"log/slog"
	"math"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/mockserver/config"
)

const topic = "kv@here@mock"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(options Options) *Publisher {
	options.Topic = topic
	live, replay := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	return Start(live, replay, options, slog.New(slog.DiscardHandler))
}

// peer is a client. The tests in interop hold the same sockets to ZeroMQ's own library.
type peer struct{ *conn }

func dial(s *socket, socketType string) peer {
	c := newConn(must(net.Dial("tcp", s.listener.Addr().String())))
	must(0, c.handshake(socketType))
	must(0, c.SetDeadline(time.Now().Add(time.Minute)))
	return peer{c}
}

// subscribe returns once the publisher has read the subscription, which its answer to a heartbeat shows.
func subscribe(p *Publisher, prefix string) peer {
	c := dial(p.live, "SUB")
	must(0, c.send([]byte("\x01"+prefix)))
	c.ping()
	return c
}

func (c peer) ping() {
	must(0, c.command([]byte("\x04PING\x00\x00hi")))
	if got := string(c.next()[0]); got != "\x04PONGhi" {
		panic("got " + got)
	}
}

// next reads a message of any size.
func (c peer) next() (frames [][]byte) {
	for {
		flags := must(c.in.ReadByte())
		size := make([]byte, 8)
		if flags&flagLong != 0 {
			must(io.ReadFull(c.in, size))
		} else {
			size[7] = must(c.in.ReadByte())
		}
		body := make([]byte, binary.BigEndian.Uint64(size))
		must(io.ReadFull(c.in, body))
		frames = append(frames, body)
		if flags&flagMore == 0 {
			return frames
		}
	}
}

func replay(p *Publisher, from uint64) (sequences []uint64, payloads [][]byte) {
	c := dial(p.replay, "DEALER")
	defer c.Close()
	must(0, c.send(nil, sequenceFrame(from)))
	for {
		frames := c.next()
		sequence := binary.BigEndian.Uint64(frames[2])
		if sequence == math.MaxUint64 {
			return sequences, payloads
		}
		sequences, payloads = append(sequences, sequence), append(payloads, frames[3])
	}
}

// event is decoded from a map by its keys, and from an array by the order of its fields.
type event struct {
	Type      string   `msgpack:"type"`
	Hashes    []uint64 `msgpack:"block_hashes"`
	Parent    *uint64  `msgpack:"parent_block_hash"`
	TokenIDs  []int    `msgpack:"token_ids"`
	BlockSize int      `msgpack:"block_size"`
	LoRAID    *int     `msgpack:"lora_id"`
	Medium    string   `msgpack:"medium"`
	LoRAName  *string  `msgpack:"lora_name"`
}

func decode(payload []byte, arrays bool) (events []event) {
	var batch struct {
		Time   float64
		Events []msgpack.RawMessage
		Rank   int
	}
	must(0, msgpack.Unmarshal(payload, &batch))
	for _, raw := range batch.Events {
		var e event
		var fields []msgpack.RawMessage
		if arrays {
			must(0, msgpack.Unmarshal(raw, &fields))
		}
		if arrays && len(fields) < 8 {
			must(0, msgpack.Unmarshal(fields[0], &e.Type))
			if len(fields) > 1 {
				must(0, msgpack.Unmarshal(fields[1], &e.Hashes))
			}
		} else {
			must(0, msgpack.Unmarshal(raw, &e))
		}
		events = append(events, e)
	}
	return events
}

// index is a router's copy of the cache: for each hash, all the tokens up to the end of its block.
type index map[uint64][]int

func (x index) apply(t *rapid.T, e event) {
	switch e.Type {
	case "AllBlocksCleared":
		clear(x)
	case "BlockRemoved":
		for _, hash := range e.Hashes {
			if x[hash] == nil {
				t.Fatalf("%x was removed, and is not stored", hash)
			}
			delete(x, hash)
		}
	default:
		var prefix []int
		if e.Parent != nil {
			prefix = x[*e.Parent]
		}
		if e.Parent != nil && prefix == nil || len(e.TokenIDs) != len(e.Hashes)*e.BlockSize {
			t.Fatalf("%+v has no known parent, or the wrong number of tokens", e)
		}
		for i, hash := range e.Hashes {
			x[hash] = slices.Concat(prefix, e.TokenIDs[:(i+1)*e.BlockSize])
		}
	}
}

// hit predicts a prompt's cached tokens from tokens alone, as routers do. The last token is always computed.
func (x index) hit(prompt []int, blockSize int) (tokens int) {
	for tokens+blockSize < len(prompt) {
		found := false
		for _, prefix := range x {
			found = found || slices.Equal(prefix, prompt[:tokens+blockSize])
		}
		if !found {
			break
		}
		tokens += blockSize
	}
	return tokens
}

func TestASubscriberPredictsEveryHitOfTheEngine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		timing := config.Default().Timing
		timing.PrefixCache, timing.Batching = true, rapid.Bool().Draw(t, "batching")
		timing.BlockSize = rapid.IntRange(1, 3).Draw(t, "block size")
		timing.PrefixCacheBlocks = rapid.IntRange(1, 20).Draw(t, "cache")
		arrays := rapid.Bool().Draw(t, "arrays")
		p := start(Options{BlockSize: timing.BlockSize, Arrays: arrays})
		defer p.Close()
		subscriber := subscribe(p, "kv@")
		defer subscriber.Close()
		e := engine.New(timing)
		e.ObserveBlocks(p.Observe)

		copied, now := index{}, time.Duration(0)
		var received [][]byte
		for range rapid.IntRange(1, 30).Draw(t, "requests") {
			tokens := rapid.SliceOfN(rapid.SampledFrom([]int{7, 70_000}), 3, 14).Draw(t, "prompt and reply")
			prompt := tokens[:len(tokens)-2]
			must(0, e.Submit(now, []*engine.Sequence{{
				Arrival: now, PromptTokens: len(prompt), OutputTokens: 2, TokenIDs: tokens, Blocks: engine.HashBlocks(tokens, nil, "", timing),
			}}))
			now += time.Second
			e.Advance(now, func(happened engine.Event) {
				if want := copied.hit(prompt, timing.BlockSize); happened.Kind == engine.Admitted && happened.CachedTokens != want {
					t.Fatalf("the engine had %d tokens of %v cached, and the subscriber expected %d", happened.CachedTokens, prompt, want)
				}
			})
			if rapid.IntRange(0, 12).Draw(t, "reset") == 12 {
				e.ResetPrefixCache()
			}
			p.queue.Flush()
			for uint64(len(received)) < p.history.end() {
				frames := subscriber.next()
				if string(frames[0]) != topic || !bytes.Equal(frames[1], sequenceFrame(uint64(len(received)))) {
					t.Fatalf("batch %d came as %q", len(received), frames[:2])
				}
				received = append(received, frames[2])
				for _, one := range decode(frames[2], arrays) {
					copied.apply(t, one)
				}
			}
		}
		if _, replayed := replay(p, 0); !reflect.DeepEqual(replayed, received) {
			t.Fatal("the replay differs from what was sent live")
		}
	})
}

func TestTheBytesOfAnEviction(t *testing.T) {
	evicted := []engine.BlockEvent{{Change: engine.Evicted, Hash: 5}}
	text := func(s string) string { return hex.EncodeToString(append([]byte{0xa0 + byte(len(s))}, s...)) }
	const opening, hashes = "93cb400400000000000091", "91cf0000000000000005"
	for arrays, want := range map[bool]string{
		false: opening + "83" + text("type") + text("BlockRemoved") + text("block_hashes") + hashes + text("medium") + text("GPU") + "01",
		true:  opening + "93" + text("BlockRemoved") + hashes + text("GPU") + "01",
	} {
		if got := hex.EncodeToString(Options{Arrays: arrays, Rank: 1}.encode(time.UnixMilli(2500), evicted)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestABlockOfMediaIsFilledAndAnAdapterNamed(t *testing.T) {
	stored := []engine.BlockEvent{{Hash: 1, TokenIDs: []int{8, 9}, Adapter: "sql"}, {Hash: 2, Parent: 1, TokenIDs: []int{4}, Adapter: "sql"}}
	want := []event{{Type: "BlockStored", Hashes: []uint64{1, 2}, TokenIDs: []int{8, 9, 4, 0}, BlockSize: 2, Medium: "GPU", LoRAName: new("sql")}}
	if got := decode(Options{BlockSize: 2}.encode(time.Now(), stored), false); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAStalledSubscriberHoldsUpNobody(t *testing.T) {
	p := start(Options{})
	defer p.Close()
	stalled, reading, other := subscribe(p, ""), subscribe(p, ""), subscribe(p, "another topic")
	payload := make([]byte, 1<<20)
	const batches = 48 // far more than sockets buffer, and than the history keeps
	for i := range uint64(batches) {
		p.history.add(payload)
		if got := binary.BigEndian.Uint64(reading.next()[1]); got != i {
			t.Fatalf("got batch %d, want %d", got, i)
		}
	}
	other.ping() // nothing came before the answer

	count := 1
	for binary.BigEndian.Uint64(stalled.next()[1]) != batches-1 {
		count++
	}
	if count == batches {
		t.Error("the stalled subscriber missed nothing, so the history has no bound")
	}
	if kept, _ := replay(p, 0); len(kept) != keptBytes>>20 || kept[0] != batches-keptBytes>>20 {
		t.Errorf("the replay has %v", kept)
	}
	if kept, _ := replay(p, batches); len(kept) > 0 {
		t.Errorf("a replay of the future has %v", kept)
	}
}

func TestALostChangeClearsTheSubscribersCopy(t *testing.T) {
	p := start(Options{})
	defer p.Close()
	evicted := engine.BlockEvent{Change: engine.Evicted, Hash: 1}
	p.publish([]change{{evicted, 1}, {evicted, 3}})
	_, payloads := replay(p, 0)
	var types []string
	for _, e := range decode(payloads[0], false) {
		types = append(types, e.Type)
	}
	if got := strings.Join(types, " "); got != "BlockRemoved AllBlocksCleared BlockRemoved" {
		t.Error(got)
	}
}

func TestAPeerThatBreaksTheProtocolIsClosed(t *testing.T) {
	p := start(Options{})
	defer p.Close()
	stranger := must(net.Dial("tcp", p.live.listener.Addr().String()))
	must(stranger.Write(bytes.Repeat([]byte("GET "), 16)))
	greedy := dial(p.live, "SUB")
	must(greedy.Write(frameHeader(0, math.MaxInt32)))
	for _, c := range []net.Conn{stranger, greedy} {
		must(0, c.SetDeadline(time.Now().Add(handshakeTime/2)))
		if _, err := io.ReadAll(c); err != nil {
			t.Error(err)
		}
		c.Close()
	}
}
