package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/settings"
)

// Replies decides what a model says, and at what length.
type Replies struct {
	ReplyTokens       int     `yaml:"reply_tokens,omitempty" env:"REPLY_TOKENS" help:"mean length at which a reply ends by itself (default: it runs to the request's limit, or to 128)"`
	ReplySpread       float64 `yaml:"reply_spread,omitempty" env:"REPLY_SPREAD" help:"standard deviation of --reply-tokens, as a share of it"`
	ReplyDistribution string  `yaml:"reply_distribution" env:"REPLY_DISTRIBUTION" help:"shape of reply lengths: normal, uniform, lognormal, gamma or pareto"`
	ReasoningTokens   int     `yaml:"reasoning_tokens,omitempty" env:"REASONING_TOKENS" help:"tokens of reasoning before each chat answer"`
	ReplyEcho         bool    `yaml:"reply_echo,omitempty" env:"REPLY_ECHO" help:"reply with the prompt, or with a chat's last message"`
	ReplyText         string  `yaml:"reply_text,omitempty" env:"REPLY_TEXT" help:"reply with this text"`
	// Canned replies outrank the rest. The first that matches is given.
	Canned []CannedReply `yaml:"replies,omitempty"`

	EmbeddingDimensions int `yaml:"embedding_dimensions" env:"EMBEDDING_DIMENSIONS" help:"length of an embedding, unless the request gives one"`
}

// CannedReply is a fixed reply to the requests that match it.
type CannedReply struct {
	// Match is a regular expression, sought in the prompt or in a chat's last message. Empty matches all.
	Match string `yaml:"match,omitempty"`
	// AfterTool matches a tool's result instead of what a user said.
	AfterTool bool   `yaml:"after_tool,omitempty"`
	Reasoning string `yaml:"reasoning,omitempty"`
	Text      string `yaml:"text,omitempty"`
	// ToolCalls limit the reply to requests that offer those tools.
	ToolCalls []CannedCall `yaml:"tool_calls,omitempty"`
}

// CannedCall is a tool call in a canned reply.
type CannedCall struct {
	Name string `yaml:"name"`
	// Arguments is JSON text. Without it, values are made up to fit the tool's schema.
	Arguments string `yaml:"arguments,omitempty"`
}

func defaultReplies() Replies {
	return Replies{ReplyDistribution: "lognormal", EmbeddingDimensions: 1536}
}

func (r Replies) validate() error {
	switch {
	case r.ReplyEcho && r.ReplyText != "":
		return settings.Invalid("reply_text", "cannot go with reply_echo: set one of them")
	case r.ReplyTokens > 0 && (r.ReplyEcho || r.ReplyText != ""):
		return settings.Invalid("reply_tokens", "cannot go with reply_echo or reply_text, whose text decides the length")
	case r.ReplySpread > 0 && r.ReplyTokens == 0:
		return settings.Invalid("reply_spread", "needs reply_tokens, the mean that lengths spread around")
	}
	for i, canned := range r.Canned {
		if err := canned.validate(); err != nil {
			return settings.Within(fmt.Sprintf("replies.%d", i), err)
		}
	}
	return cmp.Or(
		settings.NotNegative("reply_tokens", r.ReplyTokens),
		settings.Between("reply_spread", r.ReplySpread, 0, 10),
		settings.OneOf("reply_distribution", r.ReplyDistribution, random.Distributions()...),
		settings.NotNegative("reasoning_tokens", r.ReasoningTokens),
		settings.Between("embedding_dimensions", r.EmbeddingDimensions, 1, 1<<16),
	)
}

func (c CannedReply) validate() error {
	if _, err := regexp.Compile(c.Match); err != nil {
		return settings.Invalid("match", "must be a regular expression: %v", err)
	}
	if c.Text == "" && len(c.ToolCalls) == 0 {
		return settings.Invalid("text", "is missing: a reply needs text or tool_calls")
	}
	for i, call := range c.ToolCalls {
		if call.Name == "" {
			return settings.Invalid(fmt.Sprintf("tool_calls.%d.name", i), "is missing: name the tool to call")
		}
		if call.Arguments != "" && !json.Valid([]byte(call.Arguments)) {
			return settings.Invalid(fmt.Sprintf("tool_calls.%d.arguments", i), `must be JSON text, such as '{"city": "Oslo"}'`)
		}
	}
	return nil
}
