package send

import (
	"cmp"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/tester/client"
	"github.com/inferpace/inferpace/internal/text/prompt"
)

const (
	// JSON that is cut short is no JSON.
	defaultJSONLimit = 512

	maxBatch      = 4096
	maxImages     = 256
	maxPromptSize = 64 << 20
	// maxBatchBytes bounds the memory that a batch of long prompts takes.
	maxBatchBytes = 256 << 20
)

// Options are the flags that only send has.
type Options struct {
	Content `yaml:",inline" group:"Prompt"`
	Reply   `yaml:",inline" group:"Reply"`

	Warmup       *int   `yaml:"warmup,omitempty" env:"WARMUP" help:"requests sent first, with another prompt (default: 1 with a profile or a backend, else 0)"`
	OutputFormat string `yaml:"output_format" env:"OUTPUT_FORMAT" help:"text, or json for scripts"`
}

// Content says what is sent.
type Content struct {
	Prompt           string   `yaml:"prompt,omitempty" env:"PROMPT" help:"the prompt, or - for standard input (default: a built-in one)"`
	PromptFile       string   `yaml:"prompt_file,omitempty" env:"PROMPT_FILE" help:"file that holds the prompt, or - for standard input"`
	PromptPrefix     string   `yaml:"prompt_prefix,omitempty" env:"PROMPT_PREFIX" help:"text to repeat up to --prompt-size"`
	PromptSize       *int     `yaml:"prompt_size,omitempty" env:"PROMPT_SIZE" help:"build a prompt of this many characters, and force the reply's length"`
	InputTokens      *int     `yaml:"input_tokens,omitempty" env:"INPUT_TOKENS" help:"send a synthetic prompt of this length"`
	Tokenizer        string   `yaml:"tokenizer,omitempty" env:"TOKENIZER" help:"tokenizer.json, its folder, or a Hugging Face name (default: built-in cl100k)"`
	BatchSize        int      `yaml:"batch_size" env:"BATCH_SIZE" help:"prompts to send: in one request where the API allows, else all at once"`
	DifferentPrompts bool     `yaml:"different_prompts,omitempty" env:"DIFFERENT_PROMPTS" help:"number the batch's prompts, so that they share no prefix"`
	Image            []string `yaml:"image,omitempty" env:"IMAGE" help:"image file or URL to send; repeatable"`
	Images           int      `yaml:"images,omitempty" env:"IMAGES" help:"copies of the built-in sample image to send"`
}

// Reply says what is asked of the model.
type Reply struct {
	MaxTokens        *int     `yaml:"max_tokens,omitempty" env:"MAX_TOKENS" help:"most tokens in a reply (default: 128, or 512 with --json)"`
	OutputTokens     *int     `yaml:"output_tokens,omitempty" env:"OUTPUT_TOKENS" help:"force each reply to this length"`
	Temperature      *float64 `yaml:"temperature,omitempty" env:"TEMPERATURE" help:"sampling temperature (default: the server's)"`
	TopP             *float64 `yaml:"top_p,omitempty" env:"TOP_P" help:"share of probability to sample from"`
	FrequencyPenalty *float64 `yaml:"frequency_penalty,omitempty" env:"FREQUENCY_PENALTY" help:"penalty for each earlier use of a token"`
	PresencePenalty  *float64 `yaml:"presence_penalty,omitempty" env:"PRESENCE_PENALTY" help:"penalty for any earlier use of a token"`
	Seed             *int64   `yaml:"seed,omitempty" env:"SEED" help:"seed of the server's sampling, and of a synthetic prompt"`
	Stop             []string `yaml:"stop,omitempty" env:"STOP" help:"text that ends the reply; repeatable"`
	JSON             bool     `yaml:"json,omitempty" env:"JSON" help:"constrain the model's reply to JSON"`
	Logprobs         bool     `yaml:"logprobs,omitempty" env:"LOGPROBS" help:"show each output token's log-probability"`
}

// DefaultOptions sends the built-in prompt once.
func DefaultOptions() Options { return Options{Content: Content{BatchSize: 1}, OutputFormat: "text"} }

// ForcesLength says whether the options ask for replies that run to their limit.
func (o Options) ForcesLength() bool { return o.OutputTokens != nil || o.PromptSize != nil }

// HasPrompt says whether the options give a prompt in place of the built-in one.
func (c Content) HasPrompt() bool {
	return c.Prompt != "" || c.PromptFile != "" || c.PromptSize != nil || c.InputTokens != nil
}

func (o Options) validate() error {
	return cmp.Or(
		o.Content.validate(),
		o.Reply.validate(),
		between("warmup", o.Warmup, 0, 1000),
		settings.OneOf("output_format", o.OutputFormat, "text", "json"),
	)
}

func (c Content) validate() error {
	var source string
	for _, given := range []struct {
		key, flag string
		set       bool
	}{
		{"prompt", "--prompt", c.Prompt != ""},
		{"prompt_file", "--prompt-file", c.PromptFile != ""},
		{"prompt_size", "--prompt-size", c.PromptSize != nil},
		{"input_tokens", "--input-tokens", c.InputTokens != nil},
	} {
		if !given.set {
			continue
		}
		if source != "" {
			return settings.Invalid(given.key, "cannot be used with %s: each makes the prompt", source)
		}
		source = given.flag
	}
	switch {
	case c.PromptPrefix != "" && c.PromptSize == nil:
		return settings.Invalid("prompt_prefix", "needs --prompt-size")
	case c.DifferentPrompts && c.BatchSize == 1:
		return settings.Invalid("different_prompts", "needs a --batch-size above 1")
	}
	return cmp.Or(
		between("prompt_size", c.PromptSize, 1, maxPromptSize),
		between("input_tokens", c.InputTokens, 1, maxPromptSize/8),
		settings.Between("batch_size", c.BatchSize, 1, maxBatch),
		settings.Between("images", c.Images, 0, maxImages),
	)
}

func (r Reply) validate() error {
	if r.MaxTokens != nil && r.OutputTokens != nil {
		return settings.Invalid("max_tokens", "cannot be used with --output-tokens, which is a limit too")
	}
	const maxLength = 1 << 30
	return cmp.Or(
		between("max_tokens", r.MaxTokens, 1, maxLength),
		between("output_tokens", r.OutputTokens, 1, maxLength),
		between("temperature", r.Temperature, 0, 100),
		between("top_p", r.TopP, 0, 1),
		between("frequency_penalty", r.FrequencyPenalty, -2, 2),
		between("presence_penalty", r.PresencePenalty, -2, 2),
	)
}

// between checks a setting that may be unset.
func between[N int | float64](key string, value *N, low, high N) error {
	if value == nil {
		return nil
	}
	return settings.Between(key, *value, low, high)
}

// limit is the most tokens that a reply may have.
func (r Reply) limit() int {
	if given := cmp.Or(r.OutputTokens, r.MaxTokens); given != nil {
		return *given
	}
	if r.JSON {
		return defaultJSONLimit
	}
	return prompt.DefaultTokens
}

func (r Reply) sampling() client.Sampling {
	return client.Sampling{
		Temperature: r.Temperature, TopP: r.TopP, FrequencyPenalty: r.FrequencyPenalty, PresencePenalty: r.PresencePenalty,
		Seed: r.Seed, Stop: r.Stop, JSON: r.JSON, Logprobs: r.Logprobs,
	}
}
