package kserve

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/tidwall/gjson"
)

// SyntaxError is JSON that is malformed or has a value of the wrong type.
// Triton calls that an internal error, and every other fault of a request an invalid argument.
type SyntaxError string

func (e SyntaxError) Error() string { return string(e) }

func wrongType(key, want string) error {
	return SyntaxError(fmt.Sprintf("Unable to parse '%s': attempt to access JSON non-%s as %[2]s", key, want))
}

func parseObject(body []byte) (gjson.Result, error) {
	// The standard parser bounds nesting, where gjson's would overflow the stack, and says what is wrong.
	if !json.Valid(body) {
		return gjson.Result{}, SyntaxError(fmt.Sprint("failed to parse the request JSON buffer: ", json.Unmarshal(body, new(struct{}))))
	}
	root := gjson.ParseBytes(body)
	if !root.IsObject() {
		return root, SyntaxError("attempt to get members for non-object")
	}
	return root, nil
}

// each visits the members of an object or an array, up to the first error.
func each(parent gjson.Result, visit func(key string, value gjson.Result) error) (err error) {
	if !parent.Exists() {
		return nil
	}
	parent.ForEach(func(key, value gjson.Result) bool {
		err = visit(key.Str, value)
		return err == nil
	})
	return err
}

// maxRank bounds a tensor in JSON, where each level of nesting is one more pass over its data.
const maxRank = 8

// parseContents makes the raw contents of t from a value, or from nested arrays, and counts its elements.
func parseContents(t *Tensor, data gjson.Result) (raw []byte, n int, err error) {
	var add func(value gjson.Result, depth int) error
	add = func(value gjson.Result, depth int) (err error) {
		switch {
		case depth > maxRank:
			return fmt.Errorf("input '%s' is nested deeper than %d arrays", t.Name, maxRank)
		case value.IsArray():
			return each(value, func(_ string, element gjson.Result) error { return add(element, depth+1) })
		}
		n++
		raw, err = appendFromJSON(raw, t, value)
		return err
	}
	err = add(data, 0)
	return raw, n, err
}

func appendFromJSON(raw []byte, t *Tensor, value gjson.Result) ([]byte, error) {
	switch class, width := layout(t.Datatype); class {
	case text:
		if value.Type != gjson.String {
			return nil, wrongType(t.Name, "string")
		}
		return AppendText(raw, value.Str), nil
	case boolean:
		if !value.IsBool() {
			return nil, wrongType(t.Name, "boolean")
		}
		return appendBool(raw, value.Bool()), nil
	case signed:
		number, err := strconv.ParseInt(value.Raw, 10, 8*width)
		return appendBits(raw, width, uint64(number)), integerError(err, t, "signed-integer")
	case unsigned:
		number, err := strconv.ParseUint(value.Raw, 10, 8*width)
		return appendBits(raw, width, number), integerError(err, t, "unsigned-integer")
	case float:
		if value.Type != gjson.Number {
			return nil, SyntaxError(fmt.Sprintf("Unable to parse '%s': attempt to access JSON non-number as double", t.Name))
		}
		return AppendFloat(raw, t.Datatype, value.Num), nil
	default:
		return nil, fmt.Errorf("receiving %s data via JSON is not supported. Please use the binary data format for input %s", t.Datatype, t.Name)
	}
}

func integerError(err error, t *Tensor, want string) error {
	switch {
	case errors.Is(err, strconv.ErrRange):
		// Triton would wrap it around, and serve some other number.
		return fmt.Errorf("input '%s' has a value that does not fit %s", t.Name, t.Datatype)
	case err != nil:
		return wrongType(t.Name, want)
	}
	return nil
}

// parseParameter reads a request parameter, which is always a scalar.
func parseParameter(key string, value gjson.Result) (*Parameter, error) {
	switch value.Type {
	case gjson.String:
		return String(value.Str), nil
	case gjson.True, gjson.False:
		return Bool(value.Bool()), nil
	case gjson.Number:
		if number, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return Int(number), nil
		}
		return &Parameter{Choice: &Parameter_DoubleParam{value.Num}}, nil
	default:
		return nil, fmt.Errorf("parameter '%s' has invalid type. It should be either 'int', 'bool', or 'string'.", key) //nolint:revive,staticcheck // Triton's words
	}
}

func (p *Parameter) appendJSON(dst []byte) []byte {
	switch choice := p.GetChoice().(type) {
	case *Parameter_BoolParam:
		return strconv.AppendBool(dst, choice.BoolParam)
	case *Parameter_Int64Param:
		return strconv.AppendInt(dst, choice.Int64Param, 10)
	case *Parameter_Uint64Param:
		return strconv.AppendUint(dst, choice.Uint64Param, 10)
	case *Parameter_DoubleParam:
		return appendJSONFloat(dst, choice.DoubleParam, 64)
	default:
		return gjson.AppendJSONString(dst, p.GetStringParam())
	}
}

// appendJSONArray adds raw contents as one flat array.
func appendJSONArray(dst []byte, datatype string, raw []byte) []byte {
	dst = append(dst, '[')
	for element := range Elements(datatype, raw) {
		dst = append(appendJSONElement(dst, datatype, element), ',')
	}
	return closeJSON(dst, ']')
}

func appendJSONElement(dst []byte, datatype string, element []byte) []byte {
	switch class, width := layout(datatype); class {
	case text:
		// A copy would allocate for each token, and the string does not outlive the call.
		return gjson.AppendJSONString(dst, unsafe.String(unsafe.SliceData(element), len(element)))
	case boolean:
		return strconv.AppendBool(dst, element[0] != 0)
	case signed:
		return strconv.AppendInt(dst, Signed(element), 10)
	case unsigned:
		return strconv.AppendUint(dst, Bits(element), 10)
	case float:
		return appendJSONFloat(dst, Float(element), 8*width)
	default:
		return append(dst, "null"...)
	}
}

func appendJSONFloat(dst []byte, value float64, bits int) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(dst, "null"...)
	}
	return strconv.AppendFloat(dst, value, 'g', -1, bits)
}

func appendKey(dst []byte, key string) []byte { return append(gjson.AppendJSONString(dst, key), ':') }

// closeJSON ends an array or an object whose members each have a comma after them.
func closeJSON(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
