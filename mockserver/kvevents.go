package mockserver

import (
	"cmp"
	"net"
	"strconv"

	"github.com/inferpace/inferpace/internal/mock/api/routerapi"
	"github.com/inferpace/inferpace/internal/mock/kvevents"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// kvEventAddresses lists two sockets for each data-parallel rank: the live one, then that of replays.
func kvEventAddresses(cfg config.Config) (addresses []address) {
	if cfg.KVEventsPort == nil {
		return nil
	}
	portOf := func(first, rank int) *int {
		if first == 0 {
			return new(0)
		}
		return new(first + rank)
	}
	for rank := range cfg.Ranks() {
		addresses = append(addresses,
			address{"kv_events_port", cfg.Host, portOf(*cfg.KVEventsPort, rank)},
			address{"kv_events_replay_port", cfg.Host, portOf(settings.ValueOr(cfg.KVEventsReplayPort, 0), rank)})
	}
	return addresses
}

// publishKVEvents starts a publisher on each pair of sockets that kvEventAddresses asked for.
func (s *Server) publishKVEvents(sockets []net.Listener, httpSocket net.Listener) {
	cfg, model := s.service.Config(), s.service.Models()[0]
	topic := cmp.Or(cfg.KVEventsTopic, "kv@"+reachable(httpSocket)+"@"+model.Name)
	var sources []routerapi.KVEventSource
	for rank := range len(sockets) / 2 {
		live, replay := sockets[2*rank], sockets[2*rank+1]
		options := kvevents.Options{Topic: topic, BlockSize: model.BlockSize, Rank: rank, Arrays: cfg.KVEventsFormat == "array"}
		publisher := kvevents.Start(live, replay, options, s.log)
		s.service.ObserveBlocks(rank, publisher.Observe)
		s.ports.publishers = append(s.ports.publishers, publisher)
		sources = append(sources, routerapi.KVEventSource{Endpoint: zmqEndpoint(live), ReplayEndpoint: zmqEndpoint(replay), Topic: topic})
	}
	s.routers.Advertise(sources)
}

// zmqEndpoint spells every interface as *, which a router replaces with the host that it knows the server by.
func zmqEndpoint(socket net.Listener) string {
	if address, ok := socket.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return "tcp://*:" + strconv.Itoa(address.Port)
	}
	return "tcp://" + socket.Addr().String()
}
