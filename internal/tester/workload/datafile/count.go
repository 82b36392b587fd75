package datafile

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/text/printable"
)

// Text is a cell as the file has it, without spaces around it.
func (c Cell) Text() string {
	if c.Type == gjson.String {
		return strings.TrimSpace(c.Str)
	}
	return c.Raw
}

// Quote shows a cell in a message.
func (c Cell) Quote() string { return c.Name + " " + strconv.Quote(printable.Line(c.Text(), 40)) }

// Count reads a whole number from 0 to limit, also as 1200.0, 1.2e3, 1,200 or 1 200.
func (f *File) Count(c Cell, limit int) (int, error) {
	text := c.Text()
	if n, err := strconv.Atoi(text); err == nil && n >= 0 && n <= limit {
		return n, nil
	}
	// Tables that are not separated by commas are saved in countries of both conventions.
	eitherMark := f.separator != 0 && f.separator != ','
	mark := decimalMark(text)
	switch {
	case mark != undecided:
	case !eitherMark:
		mark = '.'
	case strings.HasSuffix(text, "000"):
		return 0, fmt.Errorf("%s may have decimals or thousands; save the column as plain whole numbers", c.Quote())
	default:
		mark = 0 // only thousands make it whole
	}
	n, ok := parseNumber(text, mark)
	if !ok || n != math.Trunc(n) || n < 0 || n > float64(limit) {
		return 0, fmt.Errorf("%s is not a whole number from 0 to %d", c.Quote(), limit)
	}
	return int(n), nil
}

// undecided is the decimal mark of a number such as 1,200 or 1.200.
const undecided = '?'

// decimalMark is the one that a number's spelling proves, undecided, or 0 if it has neither point nor comma.
func decimalMark(text string) rune {
	first, last := strings.IndexAny(text, ".,"), strings.LastIndexAny(text, ".,")
	startsLikeThousands := first >= 1 && first <= 3 && text[0] != '0'
	digitsAfter := len(text) - last - 1
	switch {
	case first < 0:
		return 0
	case first != last && text[first] == text[last]:
		// A mark that repeats stands between thousands, so the decimal mark is the other one.
		if text[last] == '.' {
			return ','
		}
		return '.'
	case first == last && startsLikeThousands && digitsAfter == 3:
		return undecided
	default:
		return rune(text[last])
	}
}

// parseNumber reads a finite number with the given decimal mark, and any other mark between thousands.
func parseNumber(text string, mark rune) (float64, bool) {
	whole, fraction, _ := strings.Cut(text, string(mark))
	const thousands = ",. '\u00a0\u202f’"
	if strings.ContainsAny(whole, thousands) {
		groups := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(thousands, r) })
		for i, group := range groups {
			if i > 0 && len(group) != 3 {
				return 0, false
			}
		}
		whole = strings.Join(groups, "")
	}
	if fraction != "" {
		whole += "." + fraction
	}
	n, err := strconv.ParseFloat(whole, 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}
