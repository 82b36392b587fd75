package generate

import "github.com/inferpace/inferpace/internal/clock/pacer"

// UseSystemTimers moves every model to the system's timer, which costs least for each token but follows only the real clock.
// It is for a server that has opened real ports. Until then a Service waits on Go's timers, like any http.Handler.
func (s *Service) UseSystemTimers() {
	for _, l := range s.lanes {
		l.loop.ReplaceTimer(pacer.NewSystemTimer())
	}
}
