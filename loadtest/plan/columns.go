package plan

import (
	"strings"

	"github.com/inferpace/inferpace/internal/settings"
)

// Column returns the name of the column that was given a role, or "".
func (p Prompts) Column(role string) string {
	for _, column := range p.columns() {
		if name, found := strings.CutPrefix(column, role+"="); found {
			return name
		}
	}
	return ""
}

// columns splits the setting before each word with an equals sign, since a name may have spaces.
func (p Prompts) columns() (pairs []string) {
	for word := range strings.FieldsSeq(p.Columns) {
		if len(pairs) == 0 || strings.Contains(word, "=") {
			pairs = append(pairs, word)
		} else {
			pairs[len(pairs)-1] += " " + word
		}
	}
	return pairs
}

func (p Prompts) validateColumns() error {
	dataset, trace := p.Dataset != "", p.Trace != ""
	roles := map[string]struct {
		applies bool
		needs   string
	}{
		"prompt":        {dataset || trace, "--dataset or --trace"},
		"system":        {dataset, "--dataset"},
		"session":       {dataset && !trace, "--dataset, without --trace"},
		"time":          {trace, "--trace"},
		"input_tokens":  {trace && (dataset || p.Column("prompt") == ""), "--trace, and no column of prompts in it"},
		"output_tokens": {dataset || trace, "--dataset or --trace"},
	}
	seen := map[string]bool{}
	for _, column := range p.columns() {
		role, name, _ := strings.Cut(column, "=")
		rule, known := roles[role]
		switch {
		case !known || name == "":
			return settings.Invalid("column", "must be ROLE=NAME, with the role prompt, system, session, time, input_tokens or output_tokens, not %q", column)
		case seen[role]:
			return settings.Invalid("column", "gives the role %s twice", role)
		case !rule.applies:
			return settings.Invalid("column", "%q needs %s", column, rule.needs)
		}
		seen[role] = true
	}
	return nil
}
