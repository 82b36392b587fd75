package schema

import (
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// node is a JSON value whose members are parsed when they are first needed.
// The methods declared here accept nil, which is an absent keyword.
type node struct {
	gjson.Result
	owner *generator
	// key is the node's name in its parent.
	key      string
	parsed   bool
	children []*node
	byKey    map[string]*node
	// target is where the node leads, if it is a reference that has been followed.
	target *node
}

// members lists an object's values or an array's items, in the order they were written.
func (n *node) members() []*node {
	if n == nil || n.Type != gjson.JSON {
		return nil
	}
	if !n.parsed && n.owner.spend(len(n.Raw)/(4*bytesPerStep)) {
		n.parsed = true
		if n.IsObject() {
			n.byKey = map[string]*node{}
		}
		n.ForEach(func(key, value gjson.Result) bool {
			child := &node{Result: value, owner: n.owner, key: key.Str}
			n.children = append(n.children, child)
			if n.byKey != nil {
				n.byKey[key.Str] = child
			}
			return n.owner.spend(1)
		})
	}
	return n.children
}

func (n *node) get(key string) *node {
	if n.members() == nil {
		return nil
	}
	return n.byKey[key]
}

// list is members for a keyword that holds either a list or one entry.
func (n *node) list() []*node {
	if n == nil || n.IsArray() {
		return n.members()
	}
	return []*node{n}
}

func (n *node) is(kind gjson.Type) bool { return n != nil && n.Type == kind }

// count reads a keyword that holds a length.
func (n *node) count(absent int) int {
	if !n.is(gjson.Number) {
		return absent
	}
	return int(max(0, min(n.Num, unbounded)))
}

// canonical is the same for equal values, however they were written.
func (n *node) canonical() string {
	if !n.owner.spend(1 + len(n.Raw)/bytesPerStep) {
		return ""
	}
	if n.Type == gjson.String {
		return `"` + n.Str
	}
	var value any
	if json.Unmarshal([]byte(n.Raw), &value) != nil {
		return n.Raw
	}
	sorted, _ := json.Marshal(value) // What was just decoded can be encoded.
	return string(sorted)
}

// resolve follows a $ref, which has to point into the same schema.
func (g *generator) resolve(ref *node) *node {
	if ref.target != nil {
		return ref.target
	}
	address, fragment, _ := strings.Cut(ref.Str, "#")
	fragment, _ = url.PathUnescape(fragment)
	start := g.root
	if address != "" {
		start = findLabel(g.root, "$id", address, 0)
	}
	if fragment == "" || fragment[0] == '/' {
		ref.target = follow(start, fragment)
	} else {
		ref.target = findLabel(start, "$anchor", fragment, 0)
	}
	if ref.target == nil || !ref.is(gjson.String) {
		g.fail(fmt.Errorf("its $ref %.80q points to nothing inside it", ref.String()))
	}
	return ref.target
}

// follow walks a JSON pointer.
func follow(n *node, pointer string) *node {
	for _, step := range strings.Split(pointer, "/")[1:] {
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(n.members()) && n.IsArray() {
			n = n.members()[index]
		} else {
			n = n.get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return n
}

func findLabel(n *node, keyword, name string, depth int) *node {
	if label := n.get(keyword); label != nil && label.Str == name {
		return n
	}
	for _, child := range n.members() {
		if depth > maxDepth || !n.owner.spend(1) {
			break
		}
		if found := findLabel(child, keyword, name, depth+1); found != nil {
			return found
		}
	}
	return nil
}

// quote writes a JSON string as a model would, with <, > and & left alone.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

// rotated yields every item once, from a random one on.
func rotated[T any](r *rand.Rand, items []T) iter.Seq[T] {
	return func(yield func(T) bool) {
		start := r.IntN(max(1, len(items)))
		for i := range items {
			if !yield(items[(start+i)%len(items)]) {
				return
			}
		}
	}
}
