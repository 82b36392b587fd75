package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// array writes a tuple in full, and otherwise a few items.
func (g *generator) array(known demands, at place) (string, bool) {
	low, high := known.lengths("minItems", "maxItems")
	tuple, containing := 0, 0
	for _, schema := range known.schemas {
		leading, _ := itemSchemas(schema)
		tuple = max(tuple, len(leading))
		if schema.get("contains") != nil {
			containing = max(containing, schema.get("minContains").count(1))
		}
	}
	low = max(low, containing)
	length := low
	if !at.lean {
		wanted := 1 + g.rand.IntN(3)
		if tuple > 0 {
			wanted = tuple
		}
		length = max(low, min(high, wanted))
	}
	if low > high || !g.spend(length) {
		return "", false
	}
	var seen map[string]bool
	if slices.ContainsFunc(known.all("uniqueItems"), func(n *node) bool { return n.Bool() }) {
		seen = map[string]bool{}
	}
	var items []string
	for i := range length {
		var schemas []*node
		for _, schema := range known.schemas {
			schemas = append(schemas, itemSchema(schema, i))
		}
		if i >= length-containing {
			schemas = append(schemas, known.all("contains")...)
		}
		item, ok := g.item(schemas, seen, g.inside(at))
		if !ok {
			break
		}
		items = append(items, item)
	}
	return "[" + strings.Join(items, ", ") + "]", len(items) >= low
}

// item makes a value that is not yet in seen. A nil seen allows repeats.
func (g *generator) item(schemas []*node, seen map[string]bool, at place) (string, bool) {
	// The last free value of n takes about n draws to find.
	for range 4 * attempts * (1 + len(seen)) {
		item, ok := g.value(schemas, at)
		if !ok || seen == nil {
			return item, ok
		}
		if key := (&node{Result: gjson.Parse(item), owner: g}).canonical(); !seen[key] {
			seen[key] = true
			return item, true
		}
		at.retry++
	}
	return "", false
}

// itemSchemas reads a tuple's schemas and that of the other items, under their old or new keywords.
func itemSchemas(schema *node) (leading []*node, rest *node) {
	items := schema.get("items")
	if items != nil && items.IsArray() {
		return items.members(), schema.get("additionalItems")
	}
	return schema.get("prefixItems").members(), items
}

func itemSchema(schema *node, index int) *node {
	leading, rest := itemSchemas(schema)
	if index < len(leading) {
		return leading[index]
	}
	return rest
}

func (g *generator) fitsArray(value, schema *node) bool {
	if !within(len(value.members()), schema, "minItems", "maxItems") {
		return false
	}
	contains, contained := schema.get("contains"), 0
	distinct := map[string]bool{}
	for i, item := range value.members() {
		if !g.fits(item, itemSchema(schema, i), 0) {
			return false
		}
		if contains != nil && g.fits(item, contains, 0) {
			contained++
		}
		if schema.get("uniqueItems").is(gjson.True) {
			distinct[item.canonical()] = true
			if len(distinct) <= i {
				return false
			}
		}
	}
	if contains == nil {
		return true
	}
	return contained >= schema.get("minContains").count(1) && contained <= schema.get("maxContains").count(unbounded)
}
