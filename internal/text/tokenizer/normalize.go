package tokenizer

import (
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

func (p *pipeline) readNormalizers(part gjson.Result) error {
	forms := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}
	for _, step := range steps(part, "normalizers") {
		kind := step.Get("type").Str
		form, isForm := forms[kind]
		prefix := strings.Clone(step.Get("prepend").Str)
		from, to := strings.Clone(step.Get("pattern.String").Str), strings.Clone(step.Get("content").Str)
		switch {
		case isForm:
			p.normalizers = append(p.normalizers, form.String)
		case kind == "Prepend":
			p.normalizers = append(p.normalizers, func(text string) string { return prefix + text })
		case kind == "Replace" && from != "":
			p.normalizers = append(p.normalizers, strings.NewReplacer(from, to).Replace)
		default:
			return unsupported("normalizer", kind)
		}
	}
	return nil
}

func (p *pipeline) normalize(text string) string {
	for _, normalizer := range p.normalizers {
		if text != "" {
			text = normalizer(text)
		}
	}
	return text
}
