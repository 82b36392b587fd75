package render

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/inferpace/inferpace/internal/text/printable"
)

// maxText bounds one piece of text, so that a summary stays within what CI services show.
const maxText = 1000

// Markdown writes the document for a CI summary or a pull request.
func (d *Document) Markdown(w io.Writer) error {
	m := &markdown{plain: regexp.MustCompile(`^[\pL\pN ,.;%/()'+–…·-]*$`)}
	m.block("### %s %s: %s", emoji(d.Verdict.Tone), d.Verdict.Word, m.escape(d.Title))
	m.block("%s", m.escape(d.Verdict.Reason))
	m.block("%s", m.escape(d.Verdict.Remedy))
	m.block("%s", m.join(d.Context))
	var items []string
	for _, check := range d.Checks {
		items = append(items, fmt.Sprintf("- %s %s: %s", emoji(check.Tone()), m.escape(check.Condition), m.escape(check.Found)))
	}
	for _, warning := range d.Warnings {
		items = append(items, fmt.Sprintf("- %s %s: %s", emoji(Doubt), m.escape(warning.Code), m.escape(warning.Message)))
	}
	m.block("%s", strings.Join(items, "\n"))
	for _, section := range d.Sections {
		if section.printed() {
			m.section(section)
		}
	}
	for _, note := range d.Notes {
		m.block("Note: %s", m.escape(note.Message))
	}
	_, err := io.WriteString(w, strings.TrimSpace(m.text.String())+"\n")
	return err
}

func emoji(tone Tone) string {
	return map[Tone]string{Good: "✅", Bad: "❌", Doubt: "⚠️", Quiet: "➖"}[tone]
}

type markdown struct {
	text  strings.Builder
	plain *regexp.Regexp
}

func (m *markdown) block(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); text != "" {
		m.text.WriteString(text + "\n\n")
	}
}

// escape sets each word that could be markup, a link or a mention as code. Backslashes would not do:
// hosts find URLs and mentions in text after they have parsed it.
func (m *markdown) escape(text string) string {
	words := strings.Fields(printable.Line(text, maxText))
	for i, word := range words {
		couldBeMarkup := !m.plain.MatchString(strings.TrimSuffix(word, ":"))
		couldBeLink := strings.Contains(strings.ToLower(word), "www.")
		if couldBeMarkup || couldBeLink {
			words[i] = "`" + strings.ReplaceAll(word, "`", "'") + "`"
		}
	}
	// Neighbouring words of code become one span.
	return strings.ReplaceAll(strings.Join(words, " "), "` `", " ")
}

func (m *markdown) join(phrases []string) string {
	return m.escape(strings.Join(wrap(phrases, separator, maxText), separator))
}

func (m *markdown) section(s Section) {
	m.block("**%s**", m.escape(s.Title))
	if s.Table != nil {
		m.table(s.Table)
	}
	var items []string
	for _, fact := range s.Facts {
		items = append(items, fmt.Sprintf("- **%s:** %s", m.escape(fact.Label), m.join(fact.Phrases)))
	}
	m.block("%s", strings.Join(items, "\n"))
	m.block("%s", m.escape(s.Note))
}

func (m *markdown) table(t *Table) {
	cell := func(text string) string {
		// A backslash of the text's own would undo the one that keeps a bar inside its cell.
		return " " + strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(m.escape(text)) + " |"
	}
	head, rule := "|", "|"
	for _, column := range t.Columns {
		head += cell(column.Group + " " + column.Title)
		if column.Text {
			rule += ":--|"
		} else {
			rule += "--:|"
		}
	}
	m.text.WriteString(head + "\n" + rule + "\n")
	for _, row := range t.Rows {
		m.text.WriteString("|")
		for _, c := range row {
			m.text.WriteString(cell(c.Text))
		}
		m.text.WriteString("\n")
	}
	m.text.WriteString("\n")
}
