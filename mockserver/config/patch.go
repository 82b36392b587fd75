package config

import "github.com/inferpace/inferpace/internal/settings"

// Patch applies keys of a config file, given as YAML or JSON. It does not validate the result.
// Where Models lists several, a model's keys go to the one that model names, or to all if it is empty.
func (c *Config) Patch(keys []byte, model string) error {
	top := c.Model
	for i, m := range c.Models {
		if model != "" && m.Name != model {
			continue
		}
		alone := Config{Model: m}
		if err := settings.Decode(keys, &alone); err != nil {
			return err
		}
		c.Models[i] = alone.Model
	}
	err := settings.Decode(keys, c)
	if len(c.Models) > 0 {
		c.Model = top
	}
	return err
}
