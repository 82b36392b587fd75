package openaiapi

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// maxCoercions bounds how often a body is decoded again.
const maxCoercions = 8

// decode reads a request. Like vLLM, it takes 16.0 or "16" for a number, and "true" or 1 for a boolean.
func decode(body []byte, request any) error {
	for coercions := 0; ; coercions++ {
		err := json.Unmarshal(body, request)
		if err == nil {
			return nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return malformed("", "The body is not valid JSON: %v, at byte %d.", syntax, syntax.Offset)
		}
		mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
		if !ok {
			return malformed("", "Invalid body: %v.", err)
		}
		field := wirePath(mismatch.Field)
		if field == "" {
			return malformed("", "The body must be a JSON object.")
		}
		value := gjson.GetBytes(body, field)
		coerced := coerce(value, mismatch.Type.Kind())
		if coerced == "" || coerced == value.Raw || value.Index == 0 || coercions == maxCoercions {
			subject := "`" + field + "`"
			if value.IsArray() && mismatch.Value != "array" {
				subject = "Each item of " + subject
			}
			return malformed(field, "%s must be %s, got %.40s.", subject, describe(mismatch.Type.Kind()), mismatch.Value)
		}
		body = slices.Concat(body[:value.Index], []byte(coerced), body[value.Index+len(value.Raw):])
	}
}

// wirePath drops the names of embedded Go structs from a field's path, which it knows by their capitals.
func wirePath(field string) string {
	isGoName := func(name string) bool { return strings.ContainsFunc(name, unicode.IsUpper) }
	return strings.Join(slices.DeleteFunc(strings.Split(field, "."), isGoName), ".")
}

// coerce rewrites a value as the kind that is wanted. It returns "" if that would change its meaning.
func coerce(value gjson.Result, wanted reflect.Kind) string {
	if value.Type != gjson.String && value.Type != gjson.Number {
		return ""
	}
	number, err := strconv.ParseFloat(value.String(), 64)
	isNumber := err == nil && math.Abs(number) < 1<<53
	switch wanted {
	case reflect.Bool:
		if truth, err := strconv.ParseBool(value.String()); err == nil {
			return strconv.FormatBool(truth)
		}
	case reflect.Int, reflect.Int64, reflect.Float64:
		if isNumber && (wanted == reflect.Float64 || number == math.Trunc(number)) {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	default:
	}
	return ""
}

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.Bool:
		return "a boolean"
	case reflect.Int, reflect.Int64:
		return "an integer"
	case reflect.Float64:
		return "a number"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

// stringList is a list of strings, or one string alone.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = make(stringList, 1)
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// given reports whether a field of any type was sent with a value.
func given(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
