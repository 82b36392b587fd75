package kserve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// FindInput returns the model's input of that name, or nil.
func (m *ModelConfig) FindInput(name string) *ModelInput {
	for _, input := range m.GetInput() {
		if input.Name == name {
			return input
		}
	}
	return nil
}

// Shape is the whole shape of a tensor with those dims: a model that batches has one more, in front.
func (m *ModelConfig) Shape(dims []int64) []int64 {
	if m.MaxBatchSize > 0 {
		return append([]int64{-1}, dims...)
	}
	return slices.Clone(dims)
}

// Metadata is the short form of the config.
func (m *ModelConfig) Metadata(version string) *ModelMetadata {
	metadata := &ModelMetadata{Name: m.Name, Versions: []string{version}, Platform: cmp.Or(m.Platform, m.Backend)}
	for _, t := range m.Input {
		metadata.Inputs = append(metadata.Inputs, &TensorMetadata{Name: t.Name, Datatype: t.DataType.Datatype(), Shape: m.Shape(t.Dims)})
	}
	for _, t := range m.Output {
		metadata.Outputs = append(metadata.Outputs, &TensorMetadata{Name: t.Name, Datatype: t.DataType.Datatype(), Shape: m.Shape(t.Dims)})
	}
	return metadata
}

// Input returns the request's input of that name, or nil, and its raw contents.
func (r *InferRequest) Input(name string) (*Tensor, []byte) {
	for i, tensor := range r.Inputs {
		if tensor.Name == name {
			return tensor, r.RawInputContents[i]
		}
	}
	return nil, nil
}

// Normalize checks r against a model that batches, in Triton's words, and returns the size of its batch.
// After it, every input has raw contents that fill its shape.
func (r *InferRequest) Normalize(model *ModelConfig) (batch int, err error) {
	if err := r.makeRaw(); err != nil {
		return 0, err
	}
	if err := r.checkNames(model); err != nil {
		return 0, err
	}
	for i, tensor := range r.Inputs {
		if err := r.checkTensor(model, tensor, r.RawInputContents[i]); err != nil {
			return 0, err
		}
		if i > 0 && int(tensor.Shape[0]) != batch {
			return 0, r.errorf("input '%s' batch size does not match other inputs for '%s'", tensor.Name, model.Name)
		}
		batch = int(tensor.Shape[0])
	}
	if batch < 1 || batch > int(model.MaxBatchSize) {
		return 0, r.errorf("inference request batch-size must be >= 1 and <= %d for '%s'", model.MaxBatchSize, model.Name)
	}
	return batch, nil
}

func (r *InferRequest) makeRaw() error {
	if len(r.RawInputContents) == 0 {
		for _, tensor := range r.Inputs {
			r.RawInputContents = append(r.RawInputContents, tensor.rawContents())
			tensor.Contents = nil
		}
	}
	if slices.ContainsFunc(r.Inputs, func(t *Tensor) bool { return t.Contents != nil }) {
		return errors.New("contents field must not be specified when using raw_input_contents")
	}
	if len(r.RawInputContents) != len(r.Inputs) {
		return r.errorf("expected raw_input_contents for each of %d inputs, got %d", len(r.Inputs), len(r.RawInputContents))
	}
	return nil
}

func (r *InferRequest) checkNames(model *ModelConfig) error {
	var given, missing []string
	for _, tensor := range r.Inputs {
		if model.FindInput(tensor.Name) == nil {
			return fmt.Errorf("unexpected inference input '%s' for model '%s'", tensor.Name, model.Name)
		}
		if slices.Contains(given, tensor.Name) {
			return r.errorf("input '%s' already exists in request", tensor.Name)
		}
		given = append(given, tensor.Name)
	}
	required := 0
	for _, input := range model.Input {
		if input.Optional {
			continue
		}
		required++
		if !slices.Contains(given, input.Name) {
			missing = append(missing, input.Name)
		}
	}
	if len(missing) > 0 {
		return r.errorf("expected number of inputs between %d and %d but got %d inputs for model '%s'. "+
			"Got input(s) %s, but missing required input(s) %s. Please provide all required input(s).",
			required, len(model.Input), len(given), model.Name, nameList(given), nameList(missing))
	}
	for _, asked := range r.Outputs {
		if !slices.ContainsFunc(model.Output, func(o *ModelOutput) bool { return o.Name == asked.Name }) {
			return fmt.Errorf("unexpected inference output '%s' for model '%s'", asked.Name, model.Name)
		}
	}
	return nil
}

func (r *InferRequest) checkTensor(model *ModelConfig, t *Tensor, raw []byte) error {
	input := model.FindInput(t.Name)
	if want := input.DataType.Datatype(); t.Datatype != want {
		return r.errorf("inference input '%s' data-type is '%s', but model '%s' expects '%s'", t.Name, t.Datatype, model.Name, want)
	}
	want := model.Shape(input.Dims)
	if !slices.EqualFunc(want, t.Shape, func(want, got int64) bool { return want < 0 || want == got }) {
		return r.errorf("unexpected shape for input '%s' for model '%s'. Expected %s, got %s.",
			t.Name, model.Name, shapeString(want), shapeString(t.Shape[:min(len(t.Shape), maxMembers)]))
	}
	if n, exact := count(t.Datatype, raw); !exact || n != size(t.Shape) {
		return r.errorf("input byte size mismatch for input '%s' for model '%s'. %d bytes do not fill the shape %s",
			t.Name, model.Name, len(raw), shapeString(t.Shape))
	}
	return nil
}

func (r *InferRequest) errorf(format string, args ...any) error {
	return fmt.Errorf("[request id: %s] %s", cmp.Or(r.Id, "<id_unknown>"), fmt.Sprintf(format, args...))
}

func nameList(names []string) string {
	if len(names) == 0 {
		return "[]"
	}
	return "['" + strings.Join(names, "','") + "']"
}

func shapeString(shape []int64) string {
	list := []byte{'['}
	for _, dim := range shape {
		list = append(strconv.AppendInt(list, dim, 10), ',')
	}
	return string(closeJSON(list, ']'))
}
