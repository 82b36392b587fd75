package render

import (
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/loadtest/summary"
)

const (
	screenWidth = 100
	labelWidth  = 13
	separator   = " · "
	strong      = Tone("strong")
)

// Terminal writes the document in at most 100 columns, with the verdict last, where the eye lands.
// It uses colour only on a terminal, and not under NO_COLOR.
func (d *Document) Terminal(w io.Writer) error {
	s := &screen{colour: wantsColour(w)}
	s.flow("", 0, append([]string{d.Title}, d.Context...), separator, strong)
	for _, section := range d.Sections {
		if section.printed() {
			s.section(section)
		}
	}
	if len(d.Notes) > 0 || len(d.Warnings) > 0 {
		s.line("")
	}
	s.messages("Note", Quiet, d.Notes)
	s.messages("Warning", Doubt, d.Warnings)
	s.line("")
	for _, check := range d.Checks {
		word := check.Word()
		if !check.Passed && check.Tone() != Quiet {
			word = strings.ToUpper(word)
		}
		s.flow(s.label(word, check.Tone()), labelWidth, strings.Fields(check.Condition+separator+check.Found), " ", "")
	}
	s.flow(s.label(strings.ToUpper(d.Verdict.Word), d.Verdict.Tone), labelWidth, strings.Fields(d.Verdict.Reason), " ", "")
	s.flow(s.label("Remedy", strong), labelWidth, strings.Fields(d.Verdict.Remedy), " ", "")
	_, err := io.WriteString(w, s.text.String())
	return err
}

func wantsColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

type screen struct {
	text   strings.Builder
	colour bool
}

func (s *screen) line(text string) { s.text.WriteString(strings.TrimRight(text, " ") + "\n") }

func (s *screen) paint(text string, tone Tone) string {
	code := map[Tone]string{Good: "1;32", Bad: "1;31", Doubt: "1;33", Quiet: "2", strong: "1"}[tone]
	if !s.colour || code == "" || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s *screen) label(text string, tone Tone) string {
	text = clip(text, labelWidth-1)
	return s.paint(text, tone) + spaces(labelWidth-textWidth(text))
}

func (s *screen) section(section Section) {
	s.line("")
	if !section.Untitled {
		s.line(s.paint(clip(section.Title, screenWidth), strong))
	}
	if section.Table != nil {
		s.table(section.Table)
	}
	for _, fact := range section.Facts {
		s.flow(s.label(fact.Label, strong), labelWidth, fact.Phrases, separator, "")
	}
	for _, line := range wrap(strings.Fields(section.Note), " ", screenWidth) {
		s.line(s.paint(line, Quiet))
	}
}

func (s *screen) messages(label string, tone Tone, messages []summary.Message) {
	for _, m := range messages {
		words := strings.Fields(m.Message)
		if tone == Doubt {
			words = append([]string{m.Code + ":"}, words...)
		}
		s.flow(s.label(label, tone), labelWidth, words, " ", "")
	}
}

// flow writes parts after a lead that is indent columns wide, and hangs further lines below them.
func (s *screen) flow(lead string, indent int, parts []string, between string, tone Tone) {
	for _, line := range wrap(parts, between, screenWidth-indent) {
		s.line(lead + s.paint(line, tone))
		lead = spaces(indent)
	}
}

// wrap joins parts into lines. It makes them safe to print, and cuts one that is wider than a line.
func wrap(parts []string, between string, limit int) []string {
	var lines []string
	for _, part := range parts {
		part = clip(part, limit)
		last := len(lines) - 1
		switch {
		case part == "":
		case last >= 0 && textWidth(lines[last]+between+part) <= limit:
			lines[last] += between + part
		default:
			lines = append(lines, part)
		}
	}
	return lines
}

// clip makes text safe to print on one line of at most limit columns.
func clip(text string, limit int) string {
	text = printable.Line(text, limit)
	for keep := limit - 1; textWidth(text) > limit; keep-- {
		text = printable.Line(text, keep)
	}
	return text
}

// textWidth is how wide text is on a terminal, where some characters take two places and some none.
func textWidth(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }
