package reply

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/inferpace/inferpace/mockserver/config"
)

// rule is a canned reply, ready to be matched.
type rule struct {
	config.CannedReply
	pattern *regexp.Regexp
}

func compileRules(canned []config.CannedReply) ([]rule, error) {
	rules := make([]rule, len(canned))
	for i, reply := range canned {
		pattern, err := regexp.Compile(reply.Match)
		if err != nil {
			return nil, fmt.Errorf("replies.%d.match: %w", i, err)
		}
		rules[i] = rule{reply, pattern}
	}
	return rules, nil
}

// match finds the first canned reply that the request matches and allows.
func (c *Composer) match(in Input) (config.CannedReply, bool) {
	for _, rule := range c.rules {
		if rule.AfterTool == in.AfterTool && allows(in.Spec, rule.ToolCalls) && rule.pattern.MatchString(in.Said) {
			return rule.CannedReply, true
		}
	}
	return config.CannedReply{}, false
}

func allows(spec Spec, calls []config.CannedCall) bool {
	if len(calls) == 0 {
		return !spec.MustCall
	}
	return !slices.ContainsFunc(calls, func(call config.CannedCall) bool { return toolIndex(spec.Tools, call.Name) < 0 })
}

func toolIndex(tools []Tool, name string) int {
	return slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name })
}

func (d *draft) writeCanned(canned config.CannedReply) error {
	if d.in.Reason {
		d.addText(Part{Kind: Reasoning}, canned.Reasoning)
	}
	d.structured = d.in.Schema != nil
	d.addText(Part{Kind: Content}, canned.Text)
	for _, call := range canned.ToolCalls {
		if err := d.addCall(d.in.Tools[toolIndex(d.in.Tools, call.Name)], call.Arguments); err != nil {
			return err
		}
		if !d.in.Parallel {
			break
		}
	}
	return nil
}
