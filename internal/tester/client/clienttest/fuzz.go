package clienttest

import (
	"flag"
	"testing"
)

// MinimizeBriefly keeps a fuzz target that makes whole requests from standing still. Go's fuzzer shrinks each
// input that finds new code, for up to a minute, and tries no other meanwhile. That takes thousands of requests
// for a seed of a few hundred bytes. An explicit -fuzzminimizetime still holds.
func MinimizeBriefly(f *testing.F) {
	const name = "test.fuzzminimizetime"
	given := false
	flag.Visit(func(set *flag.Flag) { given = given || set.Name == name })
	if given {
		return
	}
	if err := flag.Set(name, "5x"); err != nil {
		f.Fatal(err)
	}
}
