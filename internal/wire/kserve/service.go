// Package kserve is Triton's KServe v2 protocol: its gRPC messages, and the JSON forms that its HTTP routes give them.
// Every form of a request becomes an InferRequest with raw contents, and every form of a response is made
// from an InferResponse, so the mock and the tester each handle one.
package kserve

//go:generate buf generate

// Service is the gRPC service's name.
const Service = "inference.GRPCInferenceService"

// The parameters that mark the end of a request's responses on a stream.
const (
	// FinalResponse is true on the last response.
	FinalResponse = "triton_final_response"
	// EnableEmptyFinal asks for that mark even when it has no outputs to travel with.
	EnableEmptyFinal = "triton_enable_empty_final_response"
)

// Method is the path of one of the service's methods.
func Method(name string) string { return "/" + Service + "/" + name }

// Bool makes a parameter.
func Bool(value bool) *Parameter { return &Parameter{Choice: &Parameter_BoolParam{value}} }

// Int makes a parameter.
func Int(value int64) *Parameter { return &Parameter{Choice: &Parameter_Int64Param{value}} }

// String makes a parameter.
func String(value string) *Parameter { return &Parameter{Choice: &Parameter_StringParam{value}} }
