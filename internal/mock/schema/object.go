package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// object writes the required properties and some others, in the schema's order.
func (g *generator) object(known demands, at place) (string, bool) {
	names, required := g.propertyNames(known)
	low, high := known.lengths("minProperties", "maxProperties")
	spare := high - len(required)
	var fields []string
	written := map[string]bool{}
	add := func(name string) bool {
		if written[name] {
			return false
		}
		var schemas []*node
		for _, schema := range known.schemas {
			schemas = append(schemas, g.propertySchemas(schema, name)...)
		}
		value, ok := g.value(schemas, g.inside(at))
		if ok {
			fields = append(fields, quote(name)+": "+value)
			written[name] = true
		}
		return ok
	}
	for _, name := range names {
		switch {
		case required[name]:
			if !add(name) {
				return "", false
			}
		case spare > 0 && (high-spare < low || g.wantsOptional(at)):
			added := add(name)
			if added {
				spare--
			}
		}
	}
	if len(names) == 0 && !at.lean && (!g.onlyDeclared || at.depth > 0) {
		low = max(low, min(high, 2))
	}
	for misses := 0; len(fields) < low && misses < attempts+len(fields) && g.spend(1); {
		if !add(g.freshName(known, place{depth: at.depth + 1, retry: misses})) {
			misses++
		}
	}
	return "{" + strings.Join(fields, ", ") + "}", true
}

// wantsOptional keeps all of the top level on the first try, since that is what a caller most wants to see.
func (g *generator) wantsOptional(at place) bool {
	if at.lean {
		return false
	}
	if at.depth == 0 && at.retry == 0 {
		return true
	}
	return g.rand.IntN(2) == 0
}

// propertyNames lists the properties that are declared or required, each once.
func (g *generator) propertyNames(known demands) (names []string, required map[string]bool) {
	required = map[string]bool{}
	seen := map[string]bool{}
	note := func(name string) {
		if g.spend(1) && !seen[name] {
			names = append(names, name)
			seen[name] = true
		}
	}
	for _, properties := range known.all("properties") {
		for _, property := range properties.members() {
			note(property.key)
		}
	}
	for _, list := range known.all("required") {
		for _, name := range list.members() {
			note(name.Str)
			required[name.Str] = true
		}
	}
	for _, dependencies := range known.all("dependentRequired") {
		for _, dependency := range dependencies.members() {
			for _, name := range dependency.members() {
				note(name.Str)
				if required[dependency.key] {
					required[name.Str] = true
				}
			}
		}
	}
	return names, required
}

// propertySchemas lists what one schema demands of the property with a given name.
func (g *generator) propertySchemas(schema *node, name string) []*node {
	var schemas []*node
	if declared := schema.get("properties").get(name); declared != nil {
		schemas = append(schemas, declared)
	}
	for _, patterned := range schema.get("patternProperties").members() {
		if g.matches(patterned.key, name) {
			schemas = append(schemas, patterned)
		}
	}
	if additional := schema.get("additionalProperties"); schemas == nil && additional != nil {
		schemas = append(schemas, additional)
	}
	return schemas
}

// freshName makes up a key, for an object that is used as a map.
func (g *generator) freshName(known demands, at place) string {
	if rules := known.all("propertyNames"); rules != nil {
		isText := &node{Result: gjson.Parse(`{"type": "string"}`), owner: g}
		name, _ := g.value(append(rules, isText), at)
		return gjson.Parse(name).Str
	}
	if patterned := known.all("patternProperties"); patterned != nil && patterned[0].members() != nil {
		return g.matching(pick(g.rand, patterned[0].members()).key, usualRepeats)
	}
	return strings.ReplaceAll(g.phrase(1+min(at.retry, 2)), " ", "_")
}

func (g *generator) fitsObject(value, schema *node, depth int) bool {
	lacks := func(name *node) bool { return !g.spend(1) || value.get(name.Str) == nil }
	if !within(len(value.members()), schema, "minProperties", "maxProperties") ||
		slices.ContainsFunc(schema.get("required").members(), lacks) {
		return false
	}
	for _, property := range value.members() {
		name := &node{Result: gjson.Result{Type: gjson.String, Str: property.key}, owner: g}
		if !g.fits(name, schema.get("propertyNames"), depth) ||
			!g.fitsAll(property, g.propertySchemas(schema, property.key), 0) ||
			!g.fits(value, schema.get("dependentSchemas").get(property.key), depth) ||
			slices.ContainsFunc(schema.get("dependentRequired").get(property.key).members(), lacks) {
			return false
		}
	}
	return true
}
