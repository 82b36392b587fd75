package datafile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Clock reads a column of times, which are all numbers or all dates. A cell such as 01/02/2024 or 1,500
// has two readings: the clock guesses, keeps its doubt, and learns from the cells that have only one.
type Clock struct {
	// DateOrder is dmy, mdy, or empty while it is not known.
	DateOrder string
	// Dates says that the cells are dates.
	Dates bool

	decimalMark rune
	started     bool
	origin      time.Time
	layouts     []string
	numericDate *regexp.Regexp

	dateDoubt, markDoubt error
}

// Time returns a number as it is, and a date as seconds from the first.
func (f *File) Time(clock *Clock, c Cell) (float64, error) {
	if !clock.started {
		clock.started, clock.Dates = true, strings.Contains(c.Text(), ":")
	}
	if clock.Dates {
		return clock.date(c)
	}
	if c.Type == gjson.Number {
		if n, ok := parseNumber(c.Raw, '.'); ok {
			return n, nil
		}
	}
	mark := decimalMark(c.Text())
	// Only a table with semicolons is likely to have points between thousands.
	if mark == undecided && f.separator != ';' && strings.Contains(c.Text(), ".") {
		mark = '.'
	}
	return clock.number(c, mark)
}

func (clock *Clock) number(c Cell, mark rune) (float64, error) {
	if mark == undecided {
		mark = cmp.Or(clock.decimalMark, '.')
		if clock.decimalMark == 0 && clock.markDoubt == nil {
			clock.markDoubt = fmt.Errorf("%s may have decimals or thousands; save the times without thousands separators, and with a point before more or fewer than three decimals", c.Quote())
		}
	} else if mark != 0 {
		clock.decimalMark = mark
	}
	n, ok := parseNumber(c.Text(), mark)
	if !ok {
		return 0, fmt.Errorf("%s is not a number; write every time as one, or every time like 2024-05-10 18:20:01.25", c.Quote())
	}
	return n, nil
}

// EndPass ends a pass over the column. It says whether to read it again, because a guess was made
// before the evidence came, and fails if the evidence never did.
func (clock *Clock) EndPass() (again bool, err error) {
	if clock.dateDoubt != nil && clock.DateOrder == "" {
		return false, clock.dateDoubt
	}
	if clock.markDoubt != nil && clock.decimalMark == 0 {
		return false, clock.markDoubt
	}
	// In doubt, the clock guessed that the day comes first, and that a point marks decimals.
	wrongOrder := clock.dateDoubt != nil && clock.DateOrder != "dmy"
	wrongMark := clock.markDoubt != nil && clock.decimalMark != '.'
	again = wrongOrder || wrongMark
	if again {
		clock.origin = time.Time{}
	}
	clock.dateDoubt, clock.markDoubt = nil, nil
	return again, nil
}

func (clock *Clock) date(c Cell) (float64, error) {
	if clock.layouts == nil {
		clock.layouts, clock.numericDate = dateLayouts(), regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b`)
	}
	text := c.Text()
	if strings.ContainsAny(text[:min(3, len(text))], "-/.") {
		text = clock.yearFirst(c)
	}
	for i, layout := range clock.layouts {
		at, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		if i > 0 {
			// The next cell probably has the same layout, so it is tried first.
			clock.layouts = slices.Delete(clock.layouts, i, i+1)
			clock.layouts = slices.Insert(clock.layouts, 0, layout)
		}
		if clock.origin.IsZero() {
			clock.origin = at
		}
		return at.Sub(clock.origin).Seconds(), nil
	}
	return 0, errors.New(c.Quote() + " is not a date and time; write it like 2024-05-10 18:20:01.25")
}

// yearFirst respells a date that starts with its day and month, in either order.
func (clock *Clock) yearFirst(c Cell) string {
	parts := clock.numericDate.FindStringSubmatch(c.Text())
	if parts == nil {
		return c.Text()
	}
	day, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[3])
	switch {
	case clock.DateOrder != "":
	case day > 12 || parts[2] == ".":
		clock.DateOrder = "dmy"
	case month > 12:
		clock.DateOrder = "mdy"
	case clock.dateDoubt == nil:
		clock.dateDoubt = fmt.Errorf("%s may start with its day or its month; set --trace-date-order to dmy or mdy", c.Quote())
	}
	if clock.DateOrder == "mdy" {
		day, month = month, day
	}
	year := parts[4]
	if len(year) == 2 {
		year = "20" + year
	}
	return fmt.Sprintf("%s-%d-%d%s", year, month, day, c.Text()[len(parts[0]):])
}

// dateLayouts has no fractions of a second, which time.Parse takes after any seconds.
// A time without a zone is UTC, and zones by name are left out because most are ambiguous.
func dateLayouts() []string {
	var layouts []string
	for _, date := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006",
		"Jan 2 2006", "Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006",
	} {
		for _, between := range []string{" ", "T", ", "} {
			for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05 pm", "3:04 pm"} {
				for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
					layouts = append(layouts, date+between+clock+zone)
				}
			}
		}
	}
	return layouts
}
