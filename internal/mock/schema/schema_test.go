package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/inferpace/inferpace/internal/random"
)

func seeded(seed int) *rand.Rand { return random.Rand(1, "test", uint64(seed)) }

func maker(seed int) Maker { return Maker{Rand: seeded(seed)} }

// validator is an independent implementation of JSON Schema.
func validator(schema string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource("test.json", document); err != nil {
		return nil, err
	}
	return compiler.Compile("test.json")
}

func mustFit(t *testing.T, schema string, judge *jsonschema.Schema, text string) {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = judge.Validate(value)
	}
	if err != nil {
		t.Fatalf("schema %s\nvalue %s\n%v", schema, text, err)
	}
}

// samples returns the schemas of testdata/schemas.jsonl, each of which some value fits.
func samples(tb testing.TB) []string {
	tb.Helper()
	file, err := os.ReadFile("testdata/schemas.jsonl")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(file)), "\n")
}

func TestValuesFitTheirSchemas(t *testing.T) {
	for _, schema := range samples(t) {
		judge, err := validator(schema)
		if err != nil {
			t.Fatalf("%s: %v", schema, err)
		}
		for seed := range 60 {
			text, err := maker(seed).Value([]byte(schema))
			if err != nil {
				t.Errorf("seed %d, schema %s: %v", seed, schema, err)
				break
			}
			mustFit(t, schema, judge, text)
		}
	}
}

// randomSchema combines keywords freely, so many of its schemas allow no value.
func randomSchema(r *rand.Rand, depth int) string {
	sub := func() string { return randomSchema(r, depth+1) }
	leaves := []string{
		`"type": "string"`, `"type": "integer"`, `"type": ["number", "null"]`, `"type": "array"`, `"type": "object"`,
		`"minimum": -3.5`, `"exclusiveMaximum": 7`, `"multipleOf": 1.5`, `"minLength": 9`, `"maxLength": 12`, `"pattern": "^a+b"`,
		`"enum": [1, "a", null, [2], {"a": 3.0}]`, `"minItems": 2`, `"uniqueItems": true`, `"required": ["a"]`, `"maxProperties": 1`,
	}
	fields := map[string]json.RawMessage{}
	for range 1 + r.IntN(3) {
		field := pick(r, leaves)
		if depth < 3 && r.IntN(2) == 0 {
			field = pick(r, []string{
				`"properties": {"a": @, "b": @}`, `"items": @`, `"prefixItems": [@]`, `"contains": @`, `"additionalProperties": @`,
				`"anyOf": [@, @]`, `"oneOf": [@, @]`, `"allOf": [@, @]`, `"not": @`, `"if": @, "then": @, "else": @`,
			})
			for strings.Contains(field, "@") {
				field = strings.Replace(field, "@", sub(), 1)
			}
		}
		_ = json.Unmarshal([]byte("{"+field+"}"), &fields)
	}
	schema, _ := json.Marshal(fields)
	return string(schema)
}

func TestNoValueIsGivenThatDoesNotFit(t *testing.T) {
	const schemas = 1500
	answered := 0
	for seed := range schemas {
		schema := randomSchema(seeded(seed), 0)
		judge, err := validator(schema)
		if err != nil {
			t.Fatalf("%s: %v", schema, err)
		}
		if text, err := maker(seed).Value([]byte(schema)); err == nil {
			mustFit(t, schema, judge, text)
			answered++
		}
	}
	if answered < schemas*9/10 {
		t.Errorf("only %d of %d schemas were answered", answered, schemas)
	}
}

func TestValuesVaryOnlyWithTheSeed(t *testing.T) {
	schema := []byte(`{"properties": {"z": {"type": "string"}, "a": {"type": "integer"}}}`)
	first, _ := maker(1).Value(schema)
	again, _ := maker(1).Value(schema)
	other, _ := maker(2).Value(schema)
	if first != again || first == other || !strings.HasPrefix(first, `{"z": `) {
		t.Errorf("got %s, %s and %s", first, again, other)
	}
}

func TestAFunctionWithoutParametersGetsNoArguments(t *testing.T) {
	for _, schema := range []string{``, `null`, `{}`, `{"type": "object", "properties": {}}`} {
		if text, err := maker(1).Arguments([]byte(schema)); text != "{}" {
			t.Errorf("%q: got %q, %v", schema, text, err)
		}
	}
}

func TestUnusableSchemasAreRefused(t *testing.T) {
	doubling := func(form string) string {
		var definitions []string
		for i := range 60 {
			next := fmt.Sprintf(`{"$ref": "#/$defs/d%d"}`, i+1)
			definitions = append(definitions, fmt.Sprintf(`"d%d": `, i)+strings.ReplaceAll(form, "@", next))
		}
		return `{"$ref": "#/$defs/d0", "$defs": {` + strings.Join(definitions, ",") + `, "d60": {"type": "null", "not": {}}}}`
	}
	for schema, cause := range map[string]string{
		`{`: "not valid JSON", `[]`: "must be an object", `false`: "no value", `{"$ref": "#"}`: "no value",
		`{"type": "text"}`: "not a JSON type", `{"enum": []}`: "no value", `{"pattern": "("}`: "not supported",
		`{"$ref": "#/$defs/missing"}`:                                      "points to nothing",
		`{"$ref": "https://example.com/other.json"}`:                       "points to nothing",
		`{"type": "integer", "minimum": 1.2, "maximum": 1.8}`:              "no value",
		`{"type": "array", "minItems": 1e12}`:                              "too large",
		`{"type": "string", "minLength": 1e12}`:                            "too large",
		`{"type": "string", "pattern": "((a{1000})*){1000}"}`:              "",
		`{"type": "array", "minItems": 1, "items": {"$ref": "#"}}`:         "no value",
		`{"type": "object", "minProperties": 1e9}`:                         "too large",
		`{"description": "` + strings.Repeat("x", maxBytes) + `"}`:         "limit",
		strings.Repeat(`{"not":`, 5001) + `{}` + strings.Repeat(`}`, 5001): "",
		doubling(`{"anyOf": [@, @]}`):                                      "too complex",
		doubling(`{"type": "array", "minItems": 2, "items": @}`):           "",
	} {
		if text, err := maker(1).Value([]byte(schema)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80s: got %.40q and %v, want an error with %q", schema, text, err, cause)
		}
	}
}

func TestChoicesShareOneBudget(t *testing.T) {
	long, short := []byte(`{"items": {"type": "number"}, "minItems": 3000}`), []byte(`{"items": {"type": "number"}}`)
	crowded := Maker{Rand: seeded(1), Choices: 2048}
	_, alone := maker(1).Value(long)
	_, refusal := crowded.Value(long)
	if _, err := crowded.Value(short); alone != nil || refusal == nil || err != nil {
		t.Errorf("a long value alone: %v; among many: %v; a short one among many: %v", alone, refusal, err)
	}
}

func TestMatching(t *testing.T) {
	for expression, want := range map[string]string{
		`(yes|no)`:                         `^(yes|no)$`,
		`\d{3}-[A-Z]{2}\.\w+`:              `^\d{3}-[A-Z]{2}\.\w+$`,
		`^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$`:   `^[+-]?\d+\.?\d*$`,
		`[\u4e00-\u9fa5]{2}[(]`:            `^\p{Han}{2}\($`,
		`(?<year>19\d\d)(?<=\d) [^\s"\\]+`: `^19\d\d \S+$`,
	} {
		for seed := range 20 {
			if text, err := maker(seed).Matching(expression); err != nil || !regexp.MustCompile(want).MatchString(text) {
				t.Fatalf("%s: got %q, %v", expression, text, err)
			}
		}
	}
}

func FuzzValue(f *testing.F) {
	for _, schema := range samples(f) {
		f.Add(schema, 1)
	}
	f.Fuzz(func(t *testing.T, schema string, seed int) {
		if text, err := maker(seed).Value([]byte(schema)); err == nil && !json.Valid([]byte(text)) {
			t.Errorf("not JSON: %s", text)
		}
		_, _ = maker(seed).Matching(schema)
	})
}
