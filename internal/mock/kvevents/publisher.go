// Package kvevents publishes the changes to an engine's prefix cache over ZeroMQ, as vLLM does,
// so that a router can know which replica holds which prompt.
package kvevents

import (
	"encoding/binary"
	"log/slog"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/mock/relay"
)

const (
	// mostWaiting is how many changes may wait to be encoded: the blocks of 32 prompts of 128k tokens.
	mostWaiting = 1 << 18
	// mostInBatch keeps one message to a size that subscribers take.
	mostInBatch = 4096
)

// Options says what a publisher's messages hold.
type Options struct {
	Topic     string
	BlockSize int
	// Rank is the engine's data-parallel rank.
	Rank int
	// Arrays writes each event as an array, as older releases of vLLM do, and not as a map.
	Arrays bool
}

// Publisher is one engine's PUB socket, and the ROUTER socket that replays what it has sent.
type Publisher struct {
	options Options
	log     *slog.Logger
	history *history
	queue   *relay.Queue[change]
	// observed counts changes as they come in, and encoded as they leave the queue. A jump between them is a loss.
	observed, encoded uint64

	live, replay *socket
}

type change struct {
	engine.BlockEvent
	serial uint64
}

// Start serves subscribers on live, and requests for a replay on replay, until Close.
func Start(live, replay net.Listener, options Options, log *slog.Logger) *Publisher {
	p := &Publisher{options: options, log: log, history: newHistory()}
	p.queue = relay.NewBatched(mostWaiting, p.publish)
	p.live = listen(live, "PUB", p.serveSubscriber, log)
	p.replay = listen(replay, "ROUTER", p.serveReplays, log)
	return p
}

// Observe takes one engine's changes, in order. It waits for nobody, so the loop that paces tokens can call it.
func (p *Publisher) Observe(event engine.BlockEvent) {
	p.observed++
	p.queue.Put(change{event, p.observed})
}

// Close ends every connection.
func (p *Publisher) Close() {
	p.live.close()
	p.replay.close()
}

func (p *Publisher) publish(changes []change) {
	events := make([]engine.BlockEvent, 0, len(changes))
	for _, c := range changes {
		// A subscriber that missed an eviction would count on that block for ever. Starting afresh is the safe error.
		if lost := c.serial - p.encoded - 1; lost > 0 {
			p.log.Warn("KV events came faster than they could be encoded; subscribers are told to forget the cache", "lost", lost)
			events = append(events, engine.BlockEvent{Change: engine.Cleared})
		}
		p.encoded = c.serial
		events = append(events, c.BlockEvent)
	}
	for batch := range slices.Chunk(events, mostInBatch) {
		p.history.add(p.options.encode(time.Now(), batch))
	}
}

// serveSubscriber sends each new batch for as long as the peer has a subscription that matches the topic.
// Every subscriber reads the history at its own pace, so one that stalls holds up no other, and takes no memory.
func (p *Publisher) serveSubscriber(c *conn) {
	var (
		sending sync.WaitGroup
		wanted  subscriptions
		gone    = make(chan struct{})
	)
	from := p.history.end()
	sending.Go(func() { p.follow(c, from, &wanted, gone) })
	for {
		frames, err := c.receive()
		if err != nil {
			break
		}
		wanted.change(frames[0], p.options.Topic)
	}
	close(gone)
	_ = c.Close() // to end a write that is stuck
	sending.Wait()
}

func (p *Publisher) follow(c *conn, from uint64, wanted *subscriptions, gone <-chan struct{}) {
	for {
		sequence, payload, added := p.history.from(from)
		if payload == nil {
			select {
			case <-added:
				continue
			case <-gone:
				return
			}
		}
		from = sequence + 1
		if !wanted.any() {
			continue
		}
		if c.send([]byte(p.options.Topic), sequenceFrame(sequence), payload) != nil {
			return
		}
	}
}

// serveReplays answers a DEALER or a REQ, whose request is an empty frame and the first sequence number that it wants.
func (p *Publisher) serveReplays(c *conn) {
	for {
		frames, err := c.receive()
		if err != nil {
			return
		}
		if len(frames) != 2 || len(frames[1]) != 8 {
			p.log.Warn("a request to replay KV events is not an empty frame and 8 bytes", "peer", c.RemoteAddr().String())
			continue
		}
		if p.replayFrom(c, binary.BigEndian.Uint64(frames[1])) != nil {
			return
		}
	}
}

func (p *Publisher) replayFrom(c *conn, from uint64) error {
	end := p.history.end()
	for from < end {
		sequence, payload, _ := p.history.from(from)
		if err := c.send(nil, []byte(p.options.Topic), sequenceFrame(sequence), payload); err != nil {
			return err
		}
		from = sequence + 1
	}
	return c.send(nil, nil, sequenceFrame(math.MaxUint64), nil)
}

func sequenceFrame(sequence uint64) []byte { return binary.BigEndian.AppendUint64(nil, sequence) }
