package kserve

import (
	"fmt"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// AppendJSON adds a message as Triton's HTTP routes write it. Unlike protojson, it leaves 64-bit
// integers as numbers, and unlike encoding/json it keeps zeros, which clients insist on.
func AppendJSON(dst []byte, message proto.Message) []byte {
	m := message.ProtoReflect()
	fields := m.Descriptor().Fields()
	dst = append(dst, '{')
	for i := range fields.Len() {
		field := fields.Get(i)
		if field.HasPresence() && !m.Has(field) {
			continue
		}
		dst = append(appendField(appendKey(dst, string(field.Name())), field, m.Get(field)), ',')
	}
	return closeJSON(dst, '}')
}

func appendField(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value) []byte {
	switch {
	case field.IsList():
		dst = append(dst, '[')
		for i := range value.List().Len() {
			dst = append(appendValue(dst, field, value.List().Get(i)), ',')
		}
		return closeJSON(dst, ']')
	case field.IsMap():
		dst = append(dst, '{')
		for key, member := range value.Map().Range {
			dst = append(appendValue(appendKey(dst, key.String()), field.MapValue(), member), ',')
		}
		return closeJSON(dst, '}')
	}
	return appendValue(dst, field, value)
}

func appendValue(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value) []byte {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return AppendJSON(dst, value.Message().Interface())
	case protoreflect.EnumKind:
		return gjson.AppendJSONString(dst, string(field.Enum().Values().ByNumber(value.Enum()).Name()))
	case protoreflect.StringKind:
		return gjson.AppendJSONString(dst, value.String())
	default:
		return fmt.Append(dst, value.Interface())
	}
}

// CountValues counts the fields and packed numbers of an encoded message, at every depth, without decoding it.
// It stops at the first that is malformed.
func CountValues(data []byte, message protoreflect.MessageDescriptor) (count int) {
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			contents, _ := protowire.ConsumeBytes(data[tagSize:])
			count += countContents(contents, field)
		}
		count, data = count+1, data[size:]
	}
	return count
}

func countContents(contents []byte, field protoreflect.FieldDescriptor) (count int) {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return CountValues(contents, field.Message())
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.FloatKind, protoreflect.DoubleKind:
		return 0 // These take no more room decoded than encoded.
	default:
		for _, b := range contents {
			if b < 0x80 { // the last byte of a packed integer
				count++
			}
		}
		return count
	}
}
