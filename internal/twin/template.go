// Package twin holds what fitting a twin and simulating one share.
package twin

import "github.com/inferpace/inferpace/internal/wire/apis"

// RoleTokens is how many tokens the mock's chat template puts before each message, and before the reply.
// The blank line after a message joins the token of its full stop. An API that takes plain text adds nothing.
func RoleTokens(api string) int {
	if apis.Traits(api).Templated {
		return 2
	}
	return 0
}

// TemplateTokens is what the template adds to the prompt of a conversation's turn, counted from 0.
func TemplateTokens(api string, turn int) int { return 2 * (turn + 1) * RoleTokens(api) }
