package generate

import (
	"reflect"
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/mock/fault"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// Update changes the settings while traffic flows. A change that cannot be made in full changes nothing.
func (s *Service) Update(change func(*config.Config) error) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	old := s.Config()
	next := settings.Clone(old)
	if err := change(&next); err != nil {
		return err
	}
	if err := next.Validate(); err != nil {
		return err
	}
	if err := checkLive(old, next); err != nil {
		return err
	}
	var prepared []*laneSettings
	for _, model := range modelsOf(next) {
		one, err := newLaneSettings(model, s.tokenizer)
		if err != nil {
			return err
		}
		prepared = append(prepared, slices.Repeat([]*laneSettings{one}, next.Ranks())...)
	}
	for i, l := range s.lanes {
		var err error
		l.loop.Do(func(now time.Duration) { err = l.engine.Reconfigure(now, s.slowed(prepared[i].Timing)) })
		if err != nil {
			return err // checkLive has refused all that an engine would
		}
		l.settings.Store(prepared[i])
	}
	if !reflect.DeepEqual(old.Faults, next.Faults) {
		s.faults.Store(fault.NewSet(next.Faults, next.Seed))
	}
	s.config.Store(&next)
	return nil
}

// checkLive refuses a change to anything that was settled at start-up.
func checkLive(old, next config.Config) error {
	if len(old.Models) != len(next.Models) {
		return settings.Invalid("models", "cannot be added or removed while the server runs")
	}
	if len(old.Models) > 0 && !reflect.DeepEqual(old.Model, next.Model) && reflect.DeepEqual(old.Models, next.Models) {
		return settings.Invalid("models", "have their own settings: change those")
	}
	// What remains, once the live settings are taken over, must be equal.
	allowed := old
	allowed.Faults, allowed.LogPerformanceMetrics = next.Faults, next.LogPerformanceMetrics
	allowed.Model = withLiveSettings(old.Model, next.Model)
	allowed.Models = slices.Clone(old.Models)
	for i := range allowed.Models {
		allowed.Models[i] = withLiveSettings(old.Models[i], next.Models[i])
	}
	if key := settings.FirstDifference(allowed, next); key != "" {
		return settings.Invalid(key, "cannot be changed while the server runs")
	}
	return nil
}

func withLiveSettings(old, next config.Model) config.Model {
	next.Name, next.MaxModelLen, next.LoRAs = old.Name, old.MaxModelLen, old.LoRAs
	next.BlockSize, next.KVBlocks = old.BlockSize, old.KVBlocks
	return next
}
