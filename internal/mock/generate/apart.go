package generate

import (
	"context"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/mock/engine"
	"github.com/inferpace/inferpace/internal/mock/handover"
	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// half is a job's part in a request whose prefill and decode run apart. It is zero for any other job.
type half struct {
	ticket handover.Ticket
	// room is set on the prefill side.
	room *handover.Room

	// The rest is for the decode side. kind is that of its timings.Handover.
	kind  string
	claim *handover.Claim
	// fetched is when the last choice had its prompt.
	fetched   time.Duration
	unfetched int
}

// ServeHandover lets a decode in another process claim a prefill of this one.
func (s *Service) ServeHandover(w http.ResponseWriter, r *http.Request) {
	s.desk.Serve(w, r, s.config.Load().TransferTimeout)
}

// cutToPrefill makes each reply one token long, as an SGLang prefill server does for itself.
func (s *Service) cutToPrefill(req Request) {
	if req.Ticket.Way != handover.ByRoom || s.config.Load().Role != config.RolePrefill {
		return
	}
	for i := range req.Prompts {
		spec := &req.Prompts[i].Reply
		spec.MaxTokens, spec.MinTokens = 1, min(spec.MinTokens, 1)
	}
}

// submit gives a job to its engine, as the whole of its request or as one half.
func (j *Job) submit(ticket handover.Ticket) error {
	j.half.ticket = ticket
	role, byRoom := j.call.service.config.Load().Role, ticket.Way == handover.ByRoom
	switch {
	case ticket.Way == handover.AskPrefill, byRoom && role == config.RolePrefill:
		return j.submitPrefill()
	case ticket.Way == handover.AskDecode, byRoom && role == config.RoleDecode:
		return j.submitDecode()
	case byRoom:
		j.half.kind = timings.Ignored
	case role == config.RolePrefill && j.isOneToken():
		// A router that sends no transfer fields may still send both halves under one id. A full desk loses only that link.
		j.half.room, _ = j.call.service.desk.Open(handover.KeyOfRequest(j.ID), nil)
	case role == config.RoleDecode:
		j.findWastedPrefill()
	}
	return j.lane.submit(j)
}

func (j *Job) isOneToken() bool {
	return !slices.ContainsFunc(j.Choices, func(c Choice) bool { return len(c.IDs) > 1 })
}

func (j *Job) findWastedPrefill() {
	j.half.kind = timings.Missing
	if claim, err := j.call.service.desk.Claim(j.call.context, handover.KeyOfRequest(j.ID), 0); err == nil {
		claim.Release()
		j.half.kind, j.half.claim = timings.Repeated, &claim
	}
}

func (j *Job) submitPrefill() error {
	s := j.call.service
	for i := range j.runs {
		j.runs[i].sequence.KeepBlocks = true
	}
	room, err := s.desk.Open(j.half.ticket.Key, j.freeBlocks)
	if err != nil {
		return Errorf(Busy, "The mock is full: %v.", err)
	}
	j.half.room = room
	if err := j.lane.submit(j); err != nil || j.half.ticket.Way != handover.ByRoom {
		return err
	}
	ctx, stop := j.call.lifetime()
	defer stop()
	if err := room.AwaitClaim(ctx, s.config.Load().TransferTimeout); err != nil {
		return j.failHandover(ctx, err)
	}
	return nil
}

func (j *Job) freeBlocks(expired bool) {
	if expired {
		j.lane.transfers.Expired.Add(1)
	}
	j.lane.loop.Do(func(now time.Duration) {
		for i := range j.runs {
			j.lane.engine.Release(now, &j.runs[i].sequence)
		}
	})
}

func (j *Job) submitDecode() error {
	s := j.call.service
	ctx, stop := j.call.lifetime()
	claim, err := s.claim(ctx, j.half.ticket)
	if err != nil {
		defer stop()
		return j.failHandover(ctx, err)
	}
	release := claim.Release
	claim.Release = func() {
		release()
		stop()
	}
	j.half.kind, j.half.claim, j.half.unfetched = timings.Transferred, &claim, len(j.runs)
	// This half's clock starts where the prefill's ends, so that no time is counted twice.
	if ended := time.Now().Add(-max(claim.Age, 0)); ended.After(j.Arrived) {
		j.mu.Lock() // the ledger may be reading it
		j.Arrived = ended
		j.mu.Unlock()
	}
	transfer := &engine.Transfer{TokenTime: s.config.Load().TransferTokenTime}
	for i := range j.runs {
		j.runs[i].sequence.Arrival = j.lane.loop.Offset(j.Arrived)
		j.runs[i].sequence.Transfer = transfer
	}
	return j.lane.submit(j)
}

// claim looks for a prefill in this process wherever that can be meant, since that needs no flag and no port.
func (s *Service) claim(ctx context.Context, t handover.Ticket) (handover.Claim, error) {
	dialled := t.Port != 0 && s.peers.Allows(t.Host)
	switch {
	case t.Desk == s.desk.ID:
		return s.desk.Claim(ctx, t.Key, 0)
	case t.Way == handover.ByRoom && !dialled && s.desk.HasPrefill.Load():
		return s.desk.Claim(ctx, t.Key, s.config.Load().TransferTimeout)
	}
	return s.peers.Claim(ctx, t)
}

// lifetime ends when the client leaves or the service closes.
func (c *Call) lifetime() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.context)
	detach := context.AfterFunc(c.service.closed, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// failHandover ends a job whose other half could not be met.
func (j *Job) failHandover(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return j.finish(j.interruption(j.call.context))
	}
	j.lane.transfers.Failed.Add(1)
	return j.finish(Errorf(Internal, "The KV transfer of this request failed: %v.", cause))
}

// fetchedPrompt books the end of one choice's transfer. It runs on a writer.
func (j *Job) fetchedPrompt(tokens int, now time.Duration) {
	j.lane.transfers.FetchedTokens.Add(int64(tokens))
	j.half.fetched = now
	j.half.unfetched--
	if j.half.unfetched == 0 {
		go j.half.claim.Release() // it takes the other engine's lock, for which a writer must not wait
	}
}

// endPrefill lets the decode begin, if this job is a prefill. The job's lock must be held.
func (j *Job) endPrefill(planned, now time.Duration) {
	if j.half.room == nil {
		return
	}
	cfg := j.call.service.config.Load()
	j.half.room.End(handover.Prefill{
		Replica: cfg.ReplicaName, CachedTokens: j.runs[0].cached,
		Queue: j.clocks.server.queue, End: now, ExpectedQueue: j.clocks.expected.queue, ExpectedEnd: planned,
	}, cfg.TransferTimeout)
}

// leaveHandover spares the other half a wait for a job that has ended.
func (j *Job) leaveHandover() {
	if j.half.room != nil {
		j.half.room.Abandon(j.call.service.config.Load().TransferTimeout)
	}
	if j.half.claim != nil {
		j.half.claim.Release()
	}
}

// cachedTokens is what a reply reports as cached. After a transfer that is the prefill's figure, which is what saved work.
func (j *Job) cachedTokens(r *run) int {
	if j.half.kind == timings.Transferred {
		return min(j.half.claim.Prefill.CachedTokens, r.sequence.PromptTokens)
	}
	return r.cached
}

// addPrefill puts the prefill's times ahead of the decode's own.
func (j *Job) addPrefill(report *timings.Report) {
	if j.half.kind == "" {
		return
	}
	report.Handover = &timings.Handover{Kind: j.half.kind}
	if j.half.claim == nil {
		return
	}
	p := j.half.claim.Prefill
	report.Handover.PrefillReplica = p.Replica
	report.Handover.PrefillQueueMS = timings.MS(p.Queue)
	report.Handover.PrefillMS = timings.MS(p.End - p.Queue)
	if j.half.kind == timings.Transferred {
		report.Handover.TransferMS = timings.MS(min(j.half.fetched, j.clocks.firstToken) - j.clocks.server.queue)
	}
	delay := func(by time.Duration, times ...*float64) {
		for _, ms := range times {
			*ms = timings.MS(timings.Duration(*ms) + by)
		}
	}
	expected, server := &report.Expected, &report.Server
	delay(p.ExpectedQueue, &expected.QueueMS)
	delay(p.ExpectedEnd, &expected.TTFTMS, &expected.E2EMS)
	delay(p.Queue, &server.QueueMS)
	delay(p.End, &server.FirstTokenMS, &server.TTFTMS, &server.E2EMS)
	server.EventsMS = slices.Clone(server.EventsMS)
	for i := range server.EventsMS {
		delay(p.End, &server.EventsMS[i])
	}
}

// Offer is the kv_transfer_params of the reply to vLLM's prefill request, and nil for any other job.
func (j *Job) Offer() *handover.Offer {
	if j.half.ticket.Way != handover.AskPrefill {
		return nil
	}
	tokens := j.Choices[0].PromptTokens
	blocks := make([]int, (tokens+j.Timing.BlockSize-1)/j.Timing.BlockSize)
	for i := range blocks {
		blocks[i] = i + 1
	}
	params := handover.Params{DoRemotePrefill: true, EngineID: j.call.service.desk.ID, RequestID: j.half.ticket.Key}
	// The address at which the router reached this mock is one that others can reach too, which --host need not be.
	if local, ok := j.call.context.Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		params.Host, params.Port = local.IP.String(), local.AddrPort().Port()
	}
	return &handover.Offer{Params: params, BlockIDs: [][]int{blocks}, TPSize: 1, Tokens: tokens}
}
