package schema

import (
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

func (g *generator) fitsAll(value *node, schemas []*node, depth int) bool {
	return g.spend(1) && !slices.ContainsFunc(schemas, func(schema *node) bool { return !g.fits(value, schema, depth) })
}

// fits checks a value. depth counts the schemas that were entered for this same value.
func (g *generator) fits(value, schema *node, depth int) bool {
	if schema == nil {
		return true
	}
	depth++
	if schema.is(gjson.False) || depth > maxDepth || !g.spend(1) {
		return false
	}
	if !fitsType(value, schema.get("type")) || !fitsListed(value, schema) || !g.fitsCombined(value, schema, depth) {
		return false
	}
	switch {
	case value.IsObject():
		return g.fitsObject(value, schema, depth)
	case value.IsArray():
		return g.fitsArray(value, schema)
	case value.Type == gjson.Number:
		return g.fitsNumber(value, schema)
	case value.Type == gjson.String:
		pattern := schema.get("pattern")
		return g.spend(len(value.Str)/bytesPerStep) &&
			within(utf8.RuneCountInString(value.Str), schema, "minLength", "maxLength") &&
			(pattern == nil || g.matches(pattern.Str, value.Str))
	default:
		return true
	}
}

func fitsType(value, types *node) bool {
	return types == nil || slices.ContainsFunc(types.list(), func(name *node) bool {
		if !value.owner.spend(1) {
			return false
		}
		switch name.Str {
		case "object":
			return value.IsObject()
		case "array":
			return value.IsArray()
		case "string":
			return value.Type == gjson.String
		case "number":
			return value.Type == gjson.Number
		case "integer":
			return value.Type == gjson.Number && exact(value).IsInt()
		case "boolean":
			return value.IsBool()
		default:
			return value.Type == gjson.Null
		}
	})
}

func fitsListed(value, schema *node) bool {
	constant, enum := schema.get("const"), schema.get("enum")
	if constant == nil && enum == nil {
		return true
	}
	text := value.canonical()
	equal := func(other *node) bool { return other.canonical() == text }
	listed := enum == nil || slices.Contains(enum.members(), value) || slices.ContainsFunc(enum.members(), equal)
	return listed && (constant == nil || equal(constant))
}

// fitsCombined checks the keywords that apply other schemas to the same value.
func (g *generator) fitsCombined(value, schema *node, depth int) bool {
	fits := func(other *node) bool { return g.fits(value, other, depth) }
	if ref := schema.get("$ref"); ref != nil && !fits(g.resolve(ref)) {
		return false
	}
	if anyOf := schema.get("anyOf").members(); anyOf != nil && !slices.ContainsFunc(anyOf, fits) {
		return false
	}
	if oneOf := schema.get("oneOf").members(); oneOf != nil {
		first := slices.IndexFunc(oneOf, fits)
		if first < 0 || slices.ContainsFunc(oneOf[first+1:], fits) {
			return false
		}
	}
	if not := schema.get("not"); not != nil && fits(not) {
		return false
	}
	if condition := schema.get("if"); condition != nil {
		branch := "else"
		if fits(condition) {
			branch = "then"
		}
		if !fits(schema.get(branch)) {
			return false
		}
	}
	return g.fitsAll(value, schema.get("allOf").members(), depth)
}

func within(length int, schema *node, least, most string) bool {
	return length >= schema.get(least).count(0) && length <= schema.get(most).count(unbounded)
}
