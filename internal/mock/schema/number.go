package schema

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Numbers are worked out as fractions, because a bound of 2^63 or a step of 0.1 has no exact float.

const (
	// numberSteps is what arithmetic on fractions costs.
	numberSteps = 4
	// longestNumber is the most digits that are read exactly, and the most decimals that are tried.
	longestNumber = 400
)

// exact reads a JSON number. One that is absurdly long or large is read as the nearest float.
func exact(n *node) *big.Rat {
	text := n.Raw
	if len(text) > longestNumber || strings.ContainsAny(text, "eE") {
		text = strconv.FormatFloat(max(-math.MaxFloat64, min(n.Num, math.MaxFloat64)), 'f', -1, 64)
	}
	n.owner.spend(numberSteps + len(text)/4)
	value, _ := new(big.Rat).SetString(text)
	return value
}

// bound is one end of a range: side is 1 for a lower bound and -1 for an upper one.
type bound struct {
	at        *big.Rat
	side      int
	exclusive bool
}

func bounds(schema *node) []bound {
	var found []bound
	for _, end := range []struct {
		closed, open string
		side         int
	}{{"minimum", "exclusiveMinimum", 1}, {"maximum", "exclusiveMaximum", -1}} {
		open := schema.get(end.open)
		if closed := schema.get(end.closed); closed.is(gjson.Number) {
			// Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag.
			found = append(found, bound{exact(closed), end.side, open.is(gjson.True)})
		}
		if open.is(gjson.Number) {
			found = append(found, bound{exact(open), end.side, true})
		}
	}
	return found
}

func multipleOf(schema *node) *big.Rat {
	if step := schema.get("multipleOf"); step.is(gjson.Number) && step.Num > 0 {
		return exact(step)
	}
	return nil
}

func (g *generator) fitsNumber(value, schema *node) bool {
	limits, step := bounds(schema), multipleOf(schema)
	if limits == nil && step == nil {
		return true
	}
	number := exact(value)
	for _, b := range limits {
		inside := number.Cmp(b.at) * b.side
		onExcludedEdge := inside == 0 && b.exclusive
		if inside < 0 || onExcludedEdge {
			return false
		}
	}
	return step == nil || number.Quo(number, step).IsInt()
}

// number picks a multiple of the step that the schemas give, or else one with few decimals.
func (g *generator) number(known demands, whole bool, at place) (string, bool) {
	var limits []bound
	var step *big.Rat
	if whole {
		step = big.NewRat(1, 1)
	}
	for _, schema := range known.schemas {
		limits = append(limits, bounds(schema)...)
		step = commonMultiple(step, multipleOf(schema))
		if step != nil && !g.spend(step.Num().BitLen()/bytesPerStep) {
			return "", false
		}
	}
	span := int64(100) << min(at.retry, 30)
	if step != nil {
		return g.multiple(step, limits, span)
	}
	step = big.NewRat(1, 100)
	for range longestNumber {
		if text, ok := g.multiple(step, limits, 100*span); ok || g.fatal != nil {
			return text, ok
		}
		step.Quo(step, big.NewRat(10, 1))
	}
	return "", false
}

// multiple picks among the span multiples of step that lie nearest to 1 within the limits.
func (g *generator) multiple(step *big.Rat, limits []bound, span int64) (string, bool) {
	var low, high *big.Int
	for _, b := range limits {
		switch edge := b.innermost(step); {
		case b.side > 0 && (low == nil || edge.Cmp(low) > 0):
			low = edge
		case b.side < 0 && (high == nil || edge.Cmp(high) < 0):
			high = edge
		}
	}
	isEmpty := low != nil && high != nil && low.Cmp(high) > 0
	if !g.spend(numberSteps*(1+len(limits))) || isEmpty {
		return "", false
	}
	first := big.NewInt(1)
	if high != nil && high.Cmp(big.NewInt(span)) < 0 {
		first.Sub(high, big.NewInt(span-1))
		if low == nil && high.Sign() > 0 {
			first.SetInt64(0)
		}
	}
	if low != nil && low.Cmp(first) > 0 {
		first = low
	}
	if high != nil {
		width := new(big.Int).Sub(high, first)
		if width.Cmp(big.NewInt(span)) < 0 {
			span = width.Int64() + 1
		}
	}
	value := new(big.Rat)
	for range attempts {
		factor := new(big.Int).Add(first, big.NewInt(g.rand.Int64N(span)))
		value.SetInt(factor)
		value.Mul(value, step)
		if dividesAsFloats(value, step) {
			break
		}
	}
	decimals, _ := value.FloatPrec()
	return value.FloatString(decimals), true
}

// dividesAsFloats prefers the multiples that validators which work in floats accept too: 0.3 / 0.1 is not 3 there.
func dividesAsFloats(value, step *big.Rat) bool {
	v, _ := value.Float64()
	s, _ := step.Float64()
	return v/s == math.Trunc(v/s)
}

// innermost is the factor of the multiple of step that lies nearest to the bound, on its allowed side.
func (b bound) innermost(step *big.Rat) *big.Int {
	ratio := new(big.Rat).Quo(b.at, step)
	floor := new(big.Int).Div(ratio.Num(), ratio.Denom())
	onExcludedEdge := ratio.IsInt() && b.exclusive
	belowLowerBound := !ratio.IsInt() && b.side > 0
	if onExcludedEdge || belowLowerBound {
		floor.Add(floor, big.NewInt(int64(b.side)))
	}
	return floor
}

// commonMultiple is the least common multiple of two fractions, either of which may be absent.
func commonMultiple(a, b *big.Rat) *big.Rat {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	default:
		ratio := new(big.Rat).Quo(a, b)
		factor := new(big.Rat).SetInt(ratio.Denom())
		return factor.Mul(factor, a)
	}
}
