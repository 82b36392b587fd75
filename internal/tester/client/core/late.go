package core

// eventsPerPacket is the most that a server is taken to write at once. More than that were held back on the way.
const eventsPerPacket = 4

// pile is the output events that share the latest time.
type pile struct {
	// earlier counts those before the newest, and packets the earlier packets that they can have come in.
	earlier, packets int
	marked           bool
}

// notePile tells why the newest output event has the time of the one before it, if it has. Either the two were sent
// together, which is a fact about the server, or they came apart and the tester read late, which LateReadsMS then says.
func (x *Exchange) notePile() {
	n := len(x.EventsMS)
	if n < 2 || x.EventsMS[n-1] != x.EventsMS[n-2] {
		x.pile = pile{}
		return
	}
	p := &x.pile
	if p.earlier == 0 && x.from != nil && x.from.Last().Late {
		p.packets = x.from.MergedPackets()
	}
	p.earlier++
	testersFault := p.packets > 0 && p.earlier < (p.packets+1)*eventsPerPacket
	if testersFault && !p.marked {
		x.LateReadsMS = append(x.LateReadsMS, x.EventsMS[n-1])
	}
	if !testersFault && p.marked {
		x.LateReadsMS = x.LateReadsMS[:len(x.LateReadsMS)-1]
	}
	p.marked = testersFault
}
