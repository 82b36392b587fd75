// Package drill reads the ways to break a replica on purpose, such as "down, replica=1, at=10s, for=5s".
package drill

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/mockserver/config"
)

// The kinds that are not faults. Any kind of fault is a kind of drill too.
const (
	Down    = "down"    // reset every connection, close the ports, and come back with cold caches
	Drain   = "drain"   // refuse new requests, finish the open ones, and come back with cold caches
	Unready = "unready" // fail the readiness routes, and serve as before
	Hang    = "hang"    // send new requests nothing, not even headers
	Slow    = "slow"    // take several times as long
)

const (
	defaultFactor = 4
	largestFactor = 1000
	longest       = 365 * 24 * time.Hour
)

// Drill is one way in which one replica misbehaves for a while.
type Drill struct {
	Kind string `yaml:"-"`
	// Replica counts from 0. It is nil where none was named.
	Replica *int          `yaml:"replica"`
	At      time.Duration `yaml:"at"`
	// For is nil for a drill that lasts until it is ended.
	For *time.Duration `yaml:"for"`
	// Factor is set for Slow, and Fault for a kind of fault.
	Factor float64       `yaml:"factor"`
	Fault  *config.Fault `yaml:"-"`
	// Action is the drill's text without its replica and its start: what that replica is told when the time has come.
	Action string `yaml:"-"`
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// Parse reads a drill. Its errors begin with the text.
func Parse(text string) (Drill, error) {
	d, err := parse(text)
	if err != nil {
		return Drill{}, fmt.Errorf("%.200q: %w", text, err)
	}
	return d, nil
}

func parse(text string) (Drill, error) {
	words := strings.FieldsFunc(spacedEquals.ReplaceAllString(text, "="), func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) })
	var own, rest, action []string
	for _, word := range words {
		key, _, _ := strings.Cut(word, "=")
		if slices.Contains([]string{"replica", "at", "for", "factor"}, key) {
			own = append(own, word)
		} else {
			rest = append(rest, word)
		}
		if key != "replica" && key != "at" {
			action = append(action, word)
		}
	}
	d := Drill{Factor: defaultFactor, Action: strings.Join(action, ", ")}
	if err := settings.DecodePairs(strings.Join(own, ","), &d); err != nil {
		return d, err
	}
	if err := d.readKind(rest); err != nil {
		return d, err
	}
	hasFactor := slices.ContainsFunc(own, func(word string) bool { return strings.HasPrefix(word, "factor=") })
	if hasFactor && d.Kind != Slow {
		return d, settings.Invalid("factor", "applies only to a slow drill")
	}
	return d, d.validate()
}

// readKind takes the words that are not options of every drill: the kind, and a fault's options.
func (d *Drill) readKind(words []string) error {
	if len(words) == 0 {
		return errors.New("names no kind: write it as 'down, replica=1, at=10s, for=5s'")
	}
	kinds := []string{Down, Drain, Unready, Hang, Slow}
	d.Kind = strings.TrimPrefix(words[0], "kind=")
	if slices.Contains(kinds, d.Kind) {
		if len(words) > 1 {
			return fmt.Errorf("%s is no option of a %s drill, which takes replica, at and for", words[1], d.Kind)
		}
		return nil
	}
	d.Fault = &config.Fault{}
	err := d.Fault.UnmarshalText([]byte(strings.Join(words, ",")))
	if invalid, ok := errors.AsType[*settings.InvalidError](err); ok && invalid.Key == "kind" {
		return fmt.Errorf("must begin with %s or a kind of fault; as a fault, its %w", strings.Join(kinds, ", "), err)
	}
	d.Kind = d.Fault.Kind
	return err
}

func (d Drill) validate() error {
	length := settings.ValueOr(d.For, longest)
	return cmp.Or(
		settings.NotNegative("replica", settings.ValueOr(d.Replica, 0)),
		settings.Between("at", d.At, 0, longest),
		settings.Positive("for", length),
		settings.Between("for", length, 0, longest),
		settings.Between("factor", d.Factor, 1, largestFactor),
	)
}

const plannedPrefix = "plan-"

// PlannedID is the id under which a run starts the drill at a place in its plan. The token tells runs apart.
func PlannedID(place int, token string) string {
	return plannedPrefix + strconv.Itoa(place) + "-" + token
}

// PlaceOf is the inverse of PlannedID. It returns false for a drill that no plan started.
func PlaceOf(id string) (int, bool) {
	rest, planned := strings.CutPrefix(id, plannedPrefix)
	number, _, _ := strings.Cut(rest, "-")
	place, err := strconv.Atoi(number)
	return place, planned && err == nil
}
