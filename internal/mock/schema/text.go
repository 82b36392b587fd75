package schema

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"
)

// text makes a string in the schema's format, or to its pattern, or of a few words.
func (g *generator) text(known demands, at place) (string, bool) {
	low, high := known.lengths("minLength", "maxLength")
	if low > high || !g.spend(low/2) {
		return "", false
	}
	formats, patterns := known.all("format"), known.all("pattern")
	if formats != nil && (patterns == nil || at.retry%2 == 0) {
		if text := g.formatted(formats[0].Str); text != "" && len(text) >= low && len(text) <= high {
			return text, true
		}
	}
	if patterns != nil {
		return g.matchingLength(pick(g.rand, patterns).Str, low, high), true
	}
	text := []byte(g.phrase(1 + g.rand.IntN(3)))
	for len(text) < low {
		text = append(append(text, ' '), g.phrase(1)...)
	}
	text = text[:min(len(text), high)]
	if len(text) > 0 && text[len(text)-1] == ' ' {
		text[len(text)-1] = 's'
	}
	return string(text), true
}

func (g *generator) phrase(length int) string {
	words := [...]string{
		"amber", "anchor", "autumn", "basil", "bridge", "canyon", "cedar", "comet", "copper", "delta", "ember", "falcon",
		"garden", "glacier", "harbor", "island", "juniper", "kettle", "lantern", "maple", "meadow", "north", "orchard",
		"pebble", "quartz", "river", "saffron", "summit", "timber", "upland", "valley", "willow", "yarrow", "zephyr",
	}
	chosen := make([]string, length)
	for i := range chosen {
		chosen[i] = pick(g.rand, words[:])
	}
	return strings.Join(chosen, " ")
}

// formatted returns "" for a format that it does not know. Its hosts and addresses are those reserved for examples.
func (g *generator) formatted(format string) string {
	const year2020, tenYears = 1_577_836_800, 315_360_000
	r := g.rand
	moment := time.Unix(year2020+r.Int64N(tenYears), 0).UTC()
	switch format {
	case "date-time":
		return moment.Format(time.RFC3339)
	case "date":
		return moment.Format(time.DateOnly)
	case "time":
		return moment.Format(time.TimeOnly) + "Z"
	case "duration":
		return fmt.Sprintf("PT%dH%dM", 1+r.IntN(23), 1+r.IntN(59))
	case "email", "idn-email":
		return g.phrase(1) + "@example.com"
	case "hostname", "idn-hostname":
		return g.phrase(1) + ".example.com"
	case "uri", "url", "iri", "uri-reference", "iri-reference", "uri-template":
		return "https://example.com/" + g.phrase(1)
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", 1+r.IntN(254))
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", 1+r.IntN(0xffff))
	case "uuid", "uuid4":
		return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
	case "json-pointer":
		return "/" + g.phrase(1)
	case "relative-json-pointer":
		return "0/" + g.phrase(1)
	case "byte", "base64":
		return base64.StdEncoding.EncodeToString([]byte(g.phrase(2)))
	default:
		return ""
	}
}
