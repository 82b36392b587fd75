package launch

import (
	"net/url"
	"slices"
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	prefillPlaceholder   = "{prefill}"
	decodePlaceholder    = "{decode}"
	bootstrapPlaceholder = "{bootstrap_port}"
)

// WithRoles fills in {prefill}, {bootstrap_port} and {decode}. Routers take an option for each such worker, so the option
// before the word is repeated with it, as is a {bootstrap_port} after it. A mock's bootstrap port is its ordinary one.
func (g GatewayCommand) WithRoles(replicas []record.ReplicaAddress) (GatewayCommand, error) {
	var filled GatewayCommand
	for rest := g; len(rest) > 0; {
		size, role := roleGroup(rest)
		group := rest[:size]
		rest = rest[size:]
		switch {
		case role == "" && strings.Contains(group[0], bootstrapPlaceholder):
			return nil, settings.Invalid("gateway", "must have {bootstrap_port} right after {prefill}")
		case role == "":
			filled = append(filled, group...)
			continue
		case !slices.ContainsFunc(replicas, func(r record.ReplicaAddress) bool { return r.Role == role }):
			return nil, settings.Invalid("gateway", "has {%s}, but no replica has that role: set --replicas and --prefill-replicas, or write out the URLs of running ones", role)
		}
		for _, replica := range replicas {
			if replica.Role == role {
				filled = append(filled, fillWorker(group, replica.URL)...)
			}
		}
	}
	return filled, nil
}

// roleGroup returns how many of the first words are repeated for each worker of a role. Any other word stands alone.
func roleGroup(words []string) (size int, role string) {
	size, role = 1, roleIn(words[0])
	isOption := role == "" && strings.HasPrefix(words[0], "-")
	if isOption && len(words) > 1 && !strings.HasPrefix(words[1], "-") && roleIn(words[1]) != "" {
		size, role = 2, roleIn(words[1])
	}
	if role == config.RolePrefill && len(words) > size && words[size] == bootstrapPlaceholder {
		size++
	}
	return size, role
}

func roleIn(word string) string {
	switch {
	case strings.Contains(word, prefillPlaceholder):
		return config.RolePrefill
	case strings.Contains(word, decodePlaceholder):
		return config.RoleDecode
	}
	return ""
}

func fillWorker(words []string, worker string) []string {
	address, _ := url.Parse(worker) // it was checked when the replica was listed
	fill := strings.NewReplacer(prefillPlaceholder, worker, decodePlaceholder, worker, bootstrapPlaceholder, address.Port())
	filled := make([]string, len(words))
	for i, word := range words {
		filled[i] = fill.Replace(word)
	}
	return filled
}
