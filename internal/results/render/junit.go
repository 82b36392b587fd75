package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/inferpace/inferpace/internal/text/printable"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr,omitempty"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
	Skipped *struct{}     `xml:"skipped"`
	Output  string        `xml:"system-out"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test case for each check, and the terminal's screen as the suite's output.
func (d *Document) JUnit(w io.Writer) error {
	var screen strings.Builder
	if err := d.Terminal(&screen); err != nil {
		return err
	}
	suite := junitSuite{Name: printable.Line("inferpace: "+d.Title, maxText), Tests: len(d.Checks), Output: screen.String()}
	for _, check := range d.Checks {
		test := junitCase{Name: check.Condition, Class: "inferpace", Output: check.Found}
		if check.Skipped && !check.Undecided {
			test.Skipped = &struct{}{}
			suite.Skipped++
		} else if !check.Passed {
			test.Failure = &junitFailure{
				Message: check.Condition + ": " + check.Found,
				Type:    "failed",
				Text:    strings.TrimSpace(d.Verdict.Word + ": " + d.Verdict.Reason + " " + d.Verdict.Remedy),
			}
			// CI services count a skipped case as a success, so what is undecided is a failure too.
			if check.Undecided {
				test.Failure.Type = "inconclusive"
			}
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}
