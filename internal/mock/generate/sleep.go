package generate

import "time"

// Sleep stops admitting requests, which queue until Wake.
func (s *Service) Sleep(level int) {
	s.eachLane(func(l *lane) {
		l.engine.Pause()
		l.sleepLevel = &level
	})
}

// AwaitSleep returns once the requests that ran at Sleep have ended.
// From level 1 it then empties the caches, whose memory a real server gives up.
func (s *Service) AwaitSleep() {
	for _, l := range s.lanes {
		for !l.settleAsleep() {
			select {
			case <-s.closed.Done():
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}
}

// settleAsleep reports whether the lane has gone to sleep, or has been woken meanwhile.
func (l *lane) settleAsleep() (settled bool) {
	l.loop.Do(func(time.Duration) {
		woken := l.sleepLevel == nil
		settled = woken || l.engine.Stats().Running == 0
		if settled && !woken && *l.sleepLevel > 0 {
			l.engine.ResetPrefixCache()
			l.engine.ResetImageCache()
		}
	})
	return settled
}

// Wake admits requests again.
func (s *Service) Wake() {
	for _, l := range s.lanes {
		l.loop.Do(func(now time.Duration) {
			l.sleepLevel = nil
			l.engine.Resume(now)
		})
	}
}
