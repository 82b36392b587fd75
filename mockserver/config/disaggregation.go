package config

import (
	"cmp"
	"net/netip"
	"regexp"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/spec/bound"
)

// Disaggregation is how a request's prefill and decode run on different replicas. docs/disaggregation.md explains it.
type Disaggregation struct {
	Role              string        `yaml:"role,omitempty" env:"ROLE" help:"prefill or decode: the mock's part behind a router that runs them apart (default: both)"`
	PrefillReplicas   int           `yaml:"prefill_replicas,omitempty" env:"PREFILL_REPLICAS" help:"give this many of --replicas, from the first, the role prefill, and the rest decode"`
	TransferTokenTime time.Duration `yaml:"transfer_token_time" env:"TRANSFER_TOKEN_TIME" help:"time to fetch each prompt token's KV from the replica that prefilled it"`
	TransferTimeout   time.Duration `yaml:"transfer_timeout" env:"TRANSFER_TIMEOUT" help:"how long a prefill's blocks are held unclaimed, and either side waits for the other to turn up"`
	TransferPeers     []string      `yaml:"transfer_peer,omitempty" env:"TRANSFER_PEER" help:"host name, IP address or CIDR range of prefill mocks in other processes, which may be dialled when a request names them; repeatable (default: none)"`
}

// The roles.
const (
	RolePrefill = "prefill"
	RoleDecode  = "decode"
)

// The default cost is that of 128 KiB a token, as Llama 3.1 8B has in 16 bits, over a link of about 400 Gbit/s.
func defaultDisaggregation() Disaggregation {
	return Disaggregation{TransferTokenTime: 3 * time.Microsecond, TransferTimeout: 30 * time.Second}
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

func (d Disaggregation) validate(replicas int) error {
	for _, peer := range d.TransferPeers {
		_, notAddress := netip.ParseAddr(peer)
		_, notRange := netip.ParsePrefix(peer)
		if notAddress != nil && notRange != nil && !hostName.MatchString(peer) {
			return settings.Invalid("transfer_peer", "must be a host name, an IP address or a CIDR range, with no scheme or port, not %q", peer)
		}
	}
	switch {
	case d.Role != "" && d.PrefillReplicas > 0:
		return settings.Invalid("role", "is set for each replica by --prefill-replicas: keep one of the two")
	case d.Role != "" && d.Role != RolePrefill && d.Role != RoleDecode:
		return settings.OneOf("role", d.Role, RolePrefill, RoleDecode)
	case d.PrefillReplicas > 0 && d.PrefillReplicas >= replicas:
		return settings.Invalid("prefill_replicas", "must leave a replica to decode: set --replicas above %d", d.PrefillReplicas)
	}
	return cmp.Or(
		settings.NotNegative("prefill_replicas", d.PrefillReplicas),
		settings.Between("transfer_token_time", d.TransferTokenTime, 0, bound.Delay),
		settings.Between("transfer_timeout", d.TransferTimeout, time.Millisecond, bound.Delay),
	)
}

// ofReplica gives one replica of a fleet its role.
func (d Disaggregation) ofReplica(number int) Disaggregation {
	switch {
	case d.PrefillReplicas == 0:
	case number < d.PrefillReplicas:
		d.Role = RolePrefill
	default:
		d.Role = RoleDecode
	}
	d.PrefillReplicas = 0
	return d
}
