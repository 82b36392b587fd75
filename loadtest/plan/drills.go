package plan

import (
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/drill"
)

// Drilling breaks the mocks of a fleet on purpose while the load runs.
type Drilling struct {
	Drills    []string `yaml:"drill,omitempty" env:"DRILL" help:"break a replica during the load, such as 'down, replica=1, at=10s, for=5s'; the kinds are down, drain, unready, hang, slow and those of --fault; repeatable"`
	AdminURLs []string `yaml:"admin_url,omitempty" env:"ADMIN_URL" help:"URL of a replica's admin API, for --drill; repeat it for each, in order (default: its own host, on the port that it names)"`
	AdminKey  string   `yaml:"admin_key,omitempty" env:"ADMIN_KEY" secret:"true" help:"bearer token of the replicas' admin API, for --drill"`
}

func (d Drilling) validate() error {
	for _, text := range d.Drills {
		one, err := drill.Parse(text)
		if err != nil {
			return settings.Invalid("drill", "%v", err) // The key inside is the drill's own, and names no flag.
		}
		if one.Kind == drill.Hang && one.For == nil {
			return settings.Invalid("drill", "%q needs a length, such as for=5s: the run would wait for the requests that hang", text)
		}
	}
	return refuseIf(len(d.AdminURLs) > 0 && len(d.Drills) == 0, "admin_url", "needs --drill")
}
