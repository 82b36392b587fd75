package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

const (
	// maxMessages bounds the distinct messages that are kept of one kind and status.
	maxMessages   = 10
	messageLength = 500
)

// failures groups errors by kind, status and message.
type failures struct {
	byKey  map[string]*summary.Failure
	shapes counts
}

func errorOf(r *record.Request) record.Error {
	if r.Error == nil {
		return record.Error{Kind: "unknown"}
	}
	return *r.Error
}

func (f *failures) add(r *record.Request) {
	if r.Outcome == record.Succeeded || r.Outcome == record.Cancelled {
		return
	}
	e := errorOf(r)
	kind, message := fmt.Sprint(e.Kind, " ", e.Status), printable.Line(e.Message, messageLength)
	key := kind + " " + shape(message)
	if f.byKey[key] == nil && f.shapes[kind] >= maxMessages {
		key, message = kind, "(other messages)"
	}
	if f.byKey[key] == nil {
		if f.byKey == nil {
			f.byKey = map[string]*summary.Failure{}
		}
		f.byKey[key] = &summary.Failure{Kind: string(e.Kind), Status: e.Status, Message: message}
		f.shapes.add(kind, 1)
	}
	f.byKey[key].Count++
}

// shape leaves out the words with digits, since ports and request ids would make every message unique.
func shape(message string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(message), func(word string) bool {
		return strings.ContainsFunc(word, unicode.IsDigit)
	}), " ")
}

// list puts the commonest first.
func (f *failures) list() []summary.Failure {
	list := []summary.Failure{}
	for _, failure := range f.byKey {
		list = append(list, *failure)
	}
	slices.SortFunc(list, func(a, b summary.Failure) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind), a.Status-b.Status, cmp.Compare(a.Message, b.Message))
	})
	return list
}
