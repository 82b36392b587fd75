package generate

import (
	"slices"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
)

// mostAdapters bounds how many LoRA adapters requests can load on a model.
const mostAdapters = 1024

// LoadAdapter serves a LoRA adapter on the first model. One that is loaded already is refused, unless inPlace is set.
func (s *Service) LoadAdapter(name string, inPlace bool) error {
	return s.changeAdapters(func(names []string) ([]string, error) {
		loaded := slices.Contains(names, name)
		switch {
		case loaded && inPlace:
			return names, nil
		case loaded:
			return nil, Errorf(Invalid, "The lora adapter '%s' has already been loaded.", name)
		case len(names) >= mostAdapters:
			return nil, Errorf(Invalid, "The limit of %d lora adapters is reached: unload one first.", mostAdapters)
		}
		return append(names, name), nil
	})
}

// UnloadAdapter stops serving an adapter of the first model. Its open requests run to their end.
func (s *Service) UnloadAdapter(name string) error {
	return s.changeAdapters(func(names []string) ([]string, error) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, Errorf(UnknownModel, "The lora adapter '%s' cannot be found.", name)
		}
		return slices.Delete(names, i, i+1), nil
	})
}

func (s *Service) changeAdapters(change func(names []string) ([]string, error)) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	next := settings.Clone(s.Config())
	model := &next.Model
	if len(next.Models) > 0 {
		model = &next.Models[0]
	}
	names, err := change(model.LoRAs)
	if err != nil {
		return err
	}
	model.LoRAs = names
	if err := next.Validate(); err != nil {
		return Errorf(Invalid, "%v", err)
	}
	for _, l := range s.ranksOf(s.lanes[0]) {
		changed := *l.settings.Load()
		changed.LoRAs = names
		l.settings.Store(&changed)
		l.loop.Do(func(time.Duration) { l.setAdapters(names) })
	}
	s.config.Store(&next)
	return nil
}

// setAdapters replaces the map, which requests read outside the loop. An adapter that stays keeps its counts.
func (l *lane) setAdapters(names []string) {
	adapters := map[string]*adapterUse{}
	for _, name := range names {
		adapters[name] = l.adapter(name)
		if adapters[name] == nil {
			adapters[name] = &adapterUse{}
		}
	}
	l.adapters.Store(&adapters)
	l.adaptersChanged = time.Now()
}

// adapter is nil unless the lane has an adapter of this name.
func (l *lane) adapter(name string) *adapterUse {
	adapters := l.adapters.Load()
	if adapters == nil {
		return nil
	}
	return (*adapters)[name]
}
