package kserve

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

func testModel() *ModelConfig {
	return &ModelConfig{Name: "m", MaxBatchSize: 2, Input: []*ModelInput{
		{Name: "text", DataType: DataType_TYPE_STRING, Dims: []int64{1}},
		{Name: "n", DataType: DataType_TYPE_INT32, Dims: []int64{1}, Optional: true},
		{Name: "seed", DataType: DataType_TYPE_UINT64, Dims: []int64{1}, Optional: true},
		{Name: "on", DataType: DataType_TYPE_BOOL, Dims: []int64{1}, Optional: true},
		{Name: "table", DataType: DataType_TYPE_FP32, Dims: []int64{-1, 2}, Optional: true},
		{Name: "half", DataType: DataType_TYPE_FP16, Dims: []int64{-1}, Optional: true},
	}}
}

// echo answers with a request's own inputs.
func echo(r *InferRequest) *InferResponse {
	return &InferResponse{ModelName: "m", ModelVersion: "1", Id: r.Id, Parameters: r.Parameters, Outputs: r.Inputs, RawOutputContents: r.RawInputContents}
}

func TestEveryFormGivesTheSameRequest(t *testing.T) {
	flat, err := ParseGenerate([]byte(`{"id":"7","text":["é\n"],"parameters":{"n":-3,"x":1.5},"seed":18446744073709551615,"on":true,"table":[[1,0.5],[2,3]],"half":[]}`), testModel())
	if err != nil {
		t.Fatal(err)
	}
	header := `{"id":"7","parameters":{"x":1.5},"inputs":[
		{"name":"text","datatype":"BYTES","shape":[1,1],"parameters":{"binary_data_size":7}},
		{"name":"n","datatype":"INT32","shape":[1,1],"data":[[-3]]},
		{"name":"seed","datatype":"UINT64","shape":[1,1],"data":[18446744073709551615]},
		{"name":"on","datatype":"BOOL","shape":[1,1],"parameters":{"binary_data_size":1}},
		{"name":"table","datatype":"FP32","shape":[1,2,2],"data":[1,0.5,2,3]}]}`
	mixed, err := ParseInfer([]byte(header+"\x03\x00\x00\x00é\n\x01"), strconv.Itoa(len(header)))
	if err != nil {
		t.Fatal(err)
	}
	one := []int64{1, 1}
	typed := &InferRequest{Id: "7", Parameters: flat.Parameters, Inputs: []*Tensor{
		{Name: "text", Datatype: Bytes, Shape: one, Contents: &TensorContents{BytesContents: [][]byte{[]byte("é\n")}}},
		{Name: "n", Datatype: Int32, Shape: one, Contents: &TensorContents{IntContents: []int32{-3}}},
		{Name: "seed", Datatype: "UINT64", Shape: one, Contents: &TensorContents{Uint64Contents: []uint64{math.MaxUint64}}},
		{Name: "on", Datatype: "BOOL", Shape: one, Contents: &TensorContents{BoolContents: []bool{true}}},
		{Name: "table", Datatype: FP32, Shape: []int64{1, 2, 2}, Contents: &TensorContents{Fp32Contents: []float32{1, 0.5, 2, 3}}},
	}}
	const want = `{"id":"7","model_name":"m","model_version":"1","n":-3,"on":true,"seed":18446744073709551615,"table":[1,0.5,2,3],"text":"é\n","x":1.5}`
	for form, request := range map[string]*InferRequest{"flat": flat, "binary and JSON": mixed, "typed": typed} {
		if batch, err := request.Normalize(testModel()); batch != 1 || err != nil {
			t.Errorf("%s: batch %d, %v", form, batch, err)
		}
		if got := string(echo(request).AppendGenerate(nil)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", form, got, want)
		}
	}
}

func TestBadTensorsAreRefused(t *testing.T) {
	const text = `{"name":"text","datatype":"BYTES","shape":[1,1],"data":["a"]}`
	binary := func(shape string, size int) string {
		return fmt.Sprintf(`{"name":"text","datatype":"BYTES","shape":%s,"parameters":{"binary_data_size":%d}}`, shape, size)
	}
	for _, c := range []struct {
		inputs, tail, want string
		syntax             bool
	}{
		{inputs: text + "," + text, want: "already exists"},
		{inputs: text + `,{"name":"q","datatype":"INT32","shape":[1],"data":[1]}`, want: "unexpected inference input 'q'"},
		{inputs: text + `,{"name":"n","datatype":"INT64","shape":[1,1],"data":[1]}`, want: "data-type is 'INT64'"},
		{inputs: text + `,{"name":"n","datatype":"INT32","shape":[1],"data":[1]}`, want: "Expected [-1,1], got [1]"},
		{inputs: text + `,{"name":"n","datatype":"INT32","shape":[1,1],"data":[4294967297]}`, want: "does not fit INT32"},
		{inputs: text + `,{"name":"n","datatype":"INT32","shape":[1,1],"data":[1,2]}`, want: "Shape does not match", syntax: true},
		{inputs: text + `,{"name":"half","datatype":"FP16","shape":[1,1],"data":[1]}`, want: "binary data format"},
		{inputs: `{"name":"text","datatype":"BYTES","shape":[3,1],"data":["a","b","c"]}`, want: "batch-size"},
		{inputs: `{"name":"text","datatype":"BYTES","shape":[-1,1],"data":["a"]}`, want: "non-unsigned-integer", syntax: true},
		{inputs: `{"name":"text","shape":[1,1]}`, want: "member 'datatype'", syntax: true},
		{inputs: `{"name":"text","datatype":"BYTES","shape":[1,1],"data":[[[[[[[[["a"]]]]]]]]]}`, want: "nested deeper"},
		{inputs: strings.Repeat("[", 1<<20), want: "exceeded max depth", syntax: true},
		{inputs: strings.Repeat(text+",", maxMembers) + text, want: "more than 1024"},
		{inputs: binary("[1,1]", 1<<30), tail: "abcd", want: "unexpected size"},
		{inputs: binary("[1,1]", 4), tail: "\xff\xff\xff\xff", want: "size mismatch"},
		{inputs: binary("[4611686018427387904,1]", 4), tail: "\x00\x00\x00\x00", want: "size mismatch"},
		{inputs: binary("[1,1]", 4), tail: "\x00\x00\x00\x00more", want: "additional input data"},
	} {
		header := `{"inputs":[` + c.inputs + `]}`
		request, err := ParseInfer([]byte(header+c.tail), strconv.Itoa(len(header)))
		if err == nil {
			_, err = request.Normalize(testModel())
		}
		if _, syntax := errors.AsType[SyntaxError](err); err == nil || !strings.Contains(err.Error(), c.want) || syntax != c.syntax {
			t.Errorf("%.200s: got %v, want %q", c.inputs, err, c.want)
		}
	}
}

func TestMarshalInferMixesBinaryAndJSON(t *testing.T) {
	request, err := ParseInfer([]byte(`{"parameters":{"binary_data_output":true},
		"outputs":[{"name":"text"},{"name":"n","parameters":{"binary_data":false}}],
		"inputs":[{"name":"text","datatype":"BYTES","shape":[1,1],"data":["a"]},{"name":"n","datatype":"INT32","shape":[1,1],"data":[2]}]}`), "")
	if err != nil {
		t.Fatal(err)
	}
	header, binary := echo(request).MarshalInfer(request)
	const want = `"outputs":[{"name":"text","datatype":"BYTES","shape":[1,1],"parameters":{"binary_data_size":5}},{"name":"n","datatype":"INT32","shape":[1,1],"data":[2]}]}`
	if !strings.HasSuffix(string(header), want) || string(binary) != "\x01\x00\x00\x00a" {
		t.Errorf("got %s and %q", header, binary)
	}
}

// checkParsed holds that whatever is accepted can be read, and written as JSON.
func checkParsed(t *testing.T, request *InferRequest, err error) {
	if err != nil {
		return
	}
	if _, err := request.Normalize(testModel()); err != nil {
		return
	}
	header, _ := echo(request).MarshalInfer(request)
	for _, written := range [][]byte{header, echo(request).AppendGenerate(nil)} {
		if !json.Valid(written) {
			t.Errorf("wrote %q", written)
		}
	}
}

func FuzzParseGenerate(f *testing.F) {
	f.Add([]byte(`{"id":"7","text":["a"],"parameters":{"n":-3,"x":1e999},"seed":1,"on":true,"table":[[1,0.5]]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := ParseGenerate(body, testModel())
		checkParsed(t, request, err)
	})
}

func FuzzParseInfer(f *testing.F) {
	f.Add(`{"inputs":[{"name":"text","datatype":"BYTES","shape":[1,1],"parameters":{"binary_data_size":5}},{"name":"n","datatype":"INT32","shape":[1,1],"data":[1]}]}`, "\x01\x00\x00\x00a")
	f.Fuzz(func(t *testing.T, header, binary string) {
		request, err := ParseInfer([]byte(header+binary), strconv.Itoa(len(header)))
		checkParsed(t, request, err)
	})
}

func FuzzMessages(f *testing.F) {
	request, _ := ParseGenerate([]byte(`{"text":"a","n":1,"table":[1,2],"x":true}`), testModel())
	for _, message := range []proto.Message{request, echo(request)} {
		seed, _ := proto.Marshal(message)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		request, response := &InferRequest{}, &InferResponse{}
		checkParsed(t, request, proto.Unmarshal(data, request))
		if proto.Unmarshal(data, response) == nil && !json.Valid(response.AppendGenerate(nil)) {
			t.Errorf("wrote %q", response.AppendGenerate(nil))
		}
	})
}

func FuzzCountValues(f *testing.F) {
	seed, _ := proto.Marshal(&InferRequest{Inputs: []*Tensor{{Shape: []int64{1, 300}, Contents: &TensorContents{IntContents: []int32{-1, 0}}}, {}}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var request InferRequest
		counted := CountValues(data, request.ProtoReflect().Descriptor())
		if proto.Unmarshal(data, &request) != nil {
			return
		}
		decoded := len(request.Inputs) + len(request.Outputs) + len(request.Parameters) + len(request.RawInputContents)
		for _, input := range request.Inputs {
			decoded += len(input.Shape) + len(input.GetContents().GetIntContents()) + len(input.GetContents().GetBytesContents())
		}
		if counted < decoded || counted > len(data) {
			t.Errorf("counted %d values in %d bytes, which decode to at least %d", counted, len(data), decoded)
		}
	})
}
