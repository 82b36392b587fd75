package kserve

import (
	"encoding/binary"
	"iter"
	"math"
	"strings"
)

// The datatypes that inferpace writes, as tensors name them.
const (
	Bytes = "BYTES"
	Int32 = "INT32"
	Int64 = "INT64"
	FP32  = "FP32"
)

// Datatype is the name that tensors give to a config's type.
func (t DataType) Datatype() string {
	if t == DataType_TYPE_STRING {
		return Bytes
	}
	return strings.TrimPrefix(t.String(), "TYPE_")
}

type class uint8

const (
	unknown class = iota
	boolean
	signed
	unsigned
	float
	half // has no JSON form
	text
)

// layout gives a datatype's class, and the bytes in an element. Text has that many for its length.
func layout(datatype string) (class, int) {
	switch datatype {
	case Bytes:
		return text, 4
	case "BOOL":
		return boolean, 1
	case "INT8":
		return signed, 1
	case "INT16":
		return signed, 2
	case Int32:
		return signed, 4
	case Int64:
		return signed, 8
	case "UINT8":
		return unsigned, 1
	case "UINT16":
		return unsigned, 2
	case "UINT32":
		return unsigned, 4
	case "UINT64":
		return unsigned, 8
	case "FP16", "BF16":
		return half, 2
	case FP32:
		return float, 4
	case "FP64":
		return float, 8
	}
	return unknown, 0
}

// Elements yields each element of raw contents, and stops at one that is cut short.
func Elements(datatype string, raw []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		class, width := layout(datatype)
		for rest := raw; width > 0 && len(rest) >= width; {
			start, end := uint64(0), uint64(width)
			if class == text {
				start, end = end, end+Bits(rest[:width])
			}
			if end > uint64(len(rest)) || !yield(rest[start:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// count is the number of elements in raw contents, and whether they fill it exactly.
func count(datatype string, raw []byte) (n int, exact bool) {
	class, width := layout(datatype)
	if class == unknown {
		return 0, false
	}
	if class != text {
		return len(raw) / width, len(raw)%width == 0
	}
	size := 0
	for element := range Elements(datatype, raw) {
		n, size = n+1, size+width+len(element)
	}
	return n, size == len(raw)
}

// size is the number of elements that a shape holds. It is -1 for a shape that no body could fill.
func size(shape []int64) int {
	product := int64(1)
	for _, dim := range shape {
		if dim < 0 || dim > math.MaxInt32 || product*dim > math.MaxInt32 {
			return -1
		}
		product *= dim
	}
	return int(product)
}

// Bits reads a little-endian element as an unsigned number.
func Bits(element []byte) uint64 {
	var word [8]byte
	copy(word[:], element)
	return binary.LittleEndian.Uint64(word[:])
}

// Signed reads a little-endian element as a signed number.
func Signed(element []byte) int64 {
	unused := 64 - 8*len(element)
	return int64(Bits(element)<<unused) >> unused
}

// Float reads an FP32 or FP64 element.
func Float(element []byte) float64 {
	if len(element) == 4 {
		return float64(math.Float32frombits(uint32(Bits(element))))
	}
	return math.Float64frombits(Bits(element))
}

func appendBits(raw []byte, width int, bits uint64) []byte {
	for range width {
		raw, bits = append(raw, byte(bits)), bits>>8
	}
	return raw
}

// AppendInt adds an element of an integer datatype to raw contents.
func AppendInt(raw []byte, datatype string, value int64) []byte {
	_, width := layout(datatype)
	return appendBits(raw, width, uint64(value))
}

// AppendFloat adds an FP32 or FP64 element to raw contents.
func AppendFloat(raw []byte, datatype string, value float64) []byte {
	if datatype == FP32 {
		return appendBits(raw, 4, uint64(math.Float32bits(float32(value))))
	}
	return appendBits(raw, 8, math.Float64bits(value))
}

// AppendText adds a BYTES element to raw contents.
func AppendText[T string | []byte](raw []byte, value T) []byte {
	return append(appendBits(raw, 4, uint64(len(value))), value...)
}

func appendBool(raw []byte, value bool) []byte {
	if value {
		return append(raw, 1)
	}
	return append(raw, 0)
}

// rawContents encodes a tensor's typed contents, from the list that its datatype uses.
func (t *Tensor) rawContents() []byte {
	class, width := layout(t.Datatype)
	c := t.GetContents()
	switch {
	case class == text:
		return appendEach(c.GetBytesContents(), AppendText)
	case class == boolean:
		return appendEach(c.GetBoolContents(), appendBool)
	case class == signed && width == 8:
		return appendIntegers(c.GetInt64Contents(), width)
	case class == signed:
		return appendIntegers(c.GetIntContents(), width)
	case class == unsigned && width == 8:
		return appendIntegers(c.GetUint64Contents(), width)
	case class == unsigned:
		return appendIntegers(c.GetUintContents(), width)
	case class == float && width == 8:
		return appendFloats(c.GetFp64Contents(), t.Datatype)
	case class == float:
		return appendFloats(c.GetFp32Contents(), t.Datatype)
	}
	return nil
}

func appendEach[T any](values []T, add func([]byte, T) []byte) (raw []byte) {
	for _, value := range values {
		raw = add(raw, value)
	}
	return raw
}

func appendIntegers[T int32 | int64 | uint32 | uint64](values []T, width int) []byte {
	return appendEach(values, func(raw []byte, value T) []byte { return appendBits(raw, width, uint64(value)) })
}

func appendFloats[T float32 | float64](values []T, datatype string) []byte {
	return appendEach(values, func(raw []byte, value T) []byte { return AppendFloat(raw, datatype, float64(value)) })
}
