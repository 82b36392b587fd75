package analysis

import (
	"cmp"
	"fmt"
	"maps"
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
	byKey map[string]*summary.Failure
	// shapes counts the distinct messages of each kind and status.
	shapes counts
	// resources counts the failures that were the tester's own, by what it ran out of.
	resources counts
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
	if e.Kind == record.KindClient {
		f.resources.add(string(e.Resource), 1)
	}
	entry := summary.Failure{Kind: string(e.Kind), Status: e.Status, Message: printable.Line(e.Message, messageLength)}
	kindAndStatus := fmt.Sprint(e.Kind, " ", e.Status)
	key := kindAndStatus + " " + shape(entry.Message)
	if f.byKey[key] == nil && f.shapes[kindAndStatus] >= maxMessages {
		key = kindAndStatus
		entry.Message = "(other messages)"
		entry.Other = true
	}
	if f.byKey == nil {
		f.byKey = map[string]*summary.Failure{}
	}
	if f.byKey[key] == nil {
		f.byKey[key] = &entry
		f.shapes.add(kindAndStatus, 1)
	}
	f.byKey[key].Count++
}

// scarcest is the resource of the tester's for want of which most requests failed, or "" if none did.
func (f *failures) scarcest() record.Resource {
	scarcest := ""
	for _, resource := range slices.Sorted(maps.Keys(f.resources)) {
		if f.resources[resource] > f.resources[scarcest] {
			scarcest = resource
		}
	}
	return record.Resource(scarcest)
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
