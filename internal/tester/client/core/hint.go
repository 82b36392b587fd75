package core

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/wire/timings"
	"github.com/inferpace/inferpace/loadtest/record"
)

var (
	fieldName = regexp.MustCompile(`\w+`)
	// notTaken tells the refusal of a field from a complaint about its value, such as a limit that is too large.
	notTaken = regexp.MustCompile(`(?i)not (yet )?(supported|permitted|allowed)|unsupported|unrecognized|unknown|unexpected|extra_forbidden`)
)

// addHint adds the narrowest fix to an error that names a field which the tester chose to send.
func (x *Exchange) addHint(err error) {
	failure, ok := errors.AsType[*Failure](err)
	if !ok || x.Request.posted == nil {
		return
	}
	refused := failure.Kind == record.KindStatus
	if !refused && failure.Kind != record.KindServer {
		return
	}
	hint := hintFor(failure.Message+" "+failure.param, x.Request.posted.Body)
	switch status, words, found := strings.Cut(x.Error.Message, ": "); {
	case hint == "":
	case refused && found:
		x.Error.Message = status + " (" + hint + "): " + words
	default:
		x.Error.Message += " (" + hint + ")"
	}
}

// hintFor works from the server's words and the body that it was sent.
func hintFor(words string, body []byte) string {
	names := fieldName.FindAllString(words, -1)
	// named keeps the fields that the server named and was sent.
	named := func(fields ...string) []string {
		return slices.DeleteFunc(fields, func(field string) bool { return !slices.Contains(names, field) || pathOf(body, field) == "" })
	}
	if forcing := named("ignore_eos", "min_tokens", "min_length"); len(forcing) > 0 {
		return forcedLengthHint(forcing, body)
	}
	if !notTaken.MatchString(words) {
		return ""
	}
	if limits := named("max_tokens", "max_completion_tokens"); len(limits) == 1 {
		if limits[0] == "max_completion_tokens" {
			return "try --limit-field max_tokens"
		}
		if slices.Contains(names, "max_completion_tokens") {
			return "try --limit-field max_completion_tokens"
		}
		return "give the server's name for it with --limit-field"
	}
	if len(named(timings.Key)) > 0 {
		return "only the mock takes --event-times and --timings-url"
	}
	optional := named("stream_options", "return_perf_metrics", "return_num_input_tokens", "return_num_output_tokens", "exclude_input_in_output")
	if len(optional) > 0 {
		return removalHint(optional, body)
	}
	return ""
}

// forcedLengthHint keeps the length fixed if another field can still do that.
func forcedLengthHint(refused []string, body []byte) string {
	remains := slices.ContainsFunc([]string{"ignore_eos", "min_tokens", "min_length"}, func(field string) bool {
		return !slices.Contains(refused, field) && pathOf(body, field) != ""
	})
	switch {
	case !remains:
		return "try --force-length=false"
	case refused[0] == "ignore_eos":
		// Hosted APIs refuse both fields, and name only the first.
		return removalHint(refused, body) + ", or on a hosted API --force-length=false"
	}
	return removalHint(refused, body) + ", which keeps the length fixed"
}

// removalHint words the extra body that removes fields, which all lie in one object.
func removalHint(fields []string, body []byte) string {
	patch := `{"` + strings.Join(fields, `": null, "`) + `": null}`
	if parent, _, nested := strings.Cut(pathOf(body, fields[0]), "."); nested {
		patch = fmt.Sprintf(`{%q: %s}`, parent, patch)
	}
	return "try --extra-body '" + patch + "'"
}

// pathOf finds a field wherever some API keeps it. It is "" for one that was not sent.
func pathOf(body []byte, field string) string {
	for _, path := range []string{field, "sampling_params." + field, "input." + field} {
		if gjson.GetBytes(body, path).Exists() {
			return path
		}
	}
	return ""
}
