package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/internal/tester/workload/datafile"
	"github.com/inferpace/inferpace/internal/text/printable"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// The cells of a dataset's row, in the order of sampleFields.
const (
	promptCell = iota
	lengthCell
	imagesCell
	systemCell
	conversationCell
	bodyCell
	urlCell
)

func sampleFields() []datafile.Field {
	return []datafile.Field{
		{Names: []string{"prompt", "text", "question", "text_input"}, Required: true},
		{Names: append([]string{"output_tokens", "output_length", "output_len", "output_tokens_count"}, lengthKeys()...)},
		{Names: []string{"images", "image", "image_url"}},
		{Names: []string{"system", "system_prompt"}},
		{Names: []string{"conversations", "conversation", "messages", "turns"}},
		{Names: []string{"body"}},
		{Names: []string{"url"}},
	}
}

// lengthKeys limit a reply in OpenAI's APIs.
func lengthKeys() []string {
	return []string{"max_completion_tokens", "max_tokens", "max_output_tokens"}
}

type sampleParser struct {
	plan   plan.Prompts
	file   *datafile.File
	folder string
	// pictures remembers the files that were read.
	pictures map[string]picture
}

// parse tells a row's kind by its keys. A conversation in which the user says nothing has no turns.
func (p *sampleParser) parse(cells []datafile.Cell) (s sample, err error) {
	var said dialogue
	switch conversation := cells[conversationCell]; {
	case cells[bodyCell].IsObject():
		said, s, err = p.request(cells[bodyCell].Result)
		s.api = apiOf(cells[urlCell].Str, cells[bodyCell].Result)
	case conversation.IsArray():
		said, s, err = p.conversation(conversation)
	case cells[promptCell].Type != gjson.String:
		return s, errors.New(`has no text under "prompt", and no "conversations", "messages" or "body"`)
	case cells[promptCell].IsEmpty():
		return s, errors.New("has an empty prompt")
	default:
		s.turns = []fileTurn{{messages: []prompt.Message{{Role: "user", Content: cells[promptCell].Str}}}}
	}
	if err != nil || len(s.turns) == 0 {
		return s, err
	}
	if s.body == nil {
		if said.otherPart != "" {
			return s, fmt.Errorf(`has a part that is neither text nor an image (%s); to send it as it is, put the request under "body"`, printable.Line(said.otherPart, 40))
		}
		said.images = append(said.images, cells[imagesCell].Array()...)
		if system := cells[systemCell]; system.Type == gjson.String && !system.IsEmpty() {
			s.turns[0].messages = slices.Insert(s.turns[0].messages, 0, prompt.Message{Role: "system", Content: system.Str})
		}
	}
	if err := p.setLength(&s.turns[0], cells[lengthCell]); err != nil {
		return s, err
	}
	if err := p.addPictures(&s, said.images); err != nil {
		return s, err
	}
	return s, detach(s.turns)
}

// request reads the body of an OpenAI batch row, for any of its APIs, or for rerank.
func (p *sampleParser) request(body gjson.Result) (said dialogue, s sample, err error) {
	content := cmp.Or(body.Get("messages").Raw, body.Get("input").Raw, body.Get("prompt").Raw)
	said, err = readDialogue(gjson.Parse(content))
	if err != nil {
		return said, s, err
	}
	if isRerank(body) {
		said = pairsOf(body)
	}
	if len(said.messages) == 0 {
		return said, s, errors.New(`has a body without "messages", "input" or "prompt"`)
	}
	if instructions := body.Get("instructions").Str; instructions != "" {
		said.messages = slices.Insert(said.messages, 0, prompt.Message{Role: "system", Content: instructions})
	}
	s = sample{turns: []fileTurn{{messages: said.messages}}, body: json.RawMessage(body.Raw)}
	for _, key := range slices.Backward(lengthKeys()) {
		if err := p.setLength(&s.turns[0], datafile.Cell{Result: body.Get(key), Name: key}); err != nil {
			return said, s, err
		}
	}
	if p.plan.OutputTokens != nil || p.plan.Trace != "" {
		s.body, err = withoutLengths(s.body)
	}
	return said, s, err
}

// withoutLengths makes way for a length from elsewhere.
func withoutLengths(body json.RawMessage) (json.RawMessage, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	for _, key := range append(lengthKeys(), "min_tokens") {
		delete(fields, key)
	}
	return json.Marshal(fields)
}

// conversation reads ShareGPT's list, or OpenAI's. Messages that wait for a reply are one request, history and all.
func (p *sampleParser) conversation(list datafile.Cell) (said dialogue, s sample, err error) {
	said, err = readDialogue(list.Result)
	if err != nil || len(said.messages) == 0 {
		return said, s, err
	}
	if list.Name != "messages" || said.messages[len(said.messages)-1].Role == "assistant" {
		s.turns = said.turns(p.plan.Turns)
		return said, s, nil
	}
	s.turns = []fileTurn{{messages: said.messages}}
	if said.usesTools {
		s.body = json.RawMessage(`{"messages":` + list.Raw + `}`)
	}
	return said, s, nil
}

func (p *sampleParser) setLength(t *fileTurn, length datafile.Cell) (err error) {
	if length.IsEmpty() {
		return nil
	}
	t.outputTokens, err = p.file.Count(length, prompt.MaxTokens)
	if err == nil && t.outputTokens == 0 {
		return fmt.Errorf("%s asks for no reply; give 1 or more, or none", length.Quote())
	}
	return err
}

func (p *sampleParser) addPictures(s *sample, sources []gjson.Result) error {
	for _, value := range sources {
		if value.Type != gjson.String {
			return errors.New("has an image that is not a path or a URL")
		}
		source := strings.TrimSpace(value.Str)
		if source == "" {
			continue
		}
		if !isURL(source) && !filepath.IsAbs(source) {
			source = filepath.Join(p.folder, source)
		}
		if _, known := p.pictures[source]; !known {
			found, err := identify(source)
			if err != nil {
				return err
			}
			p.pictures[source] = found
		}
		s.pictures = append(s.pictures, p.pictures[source])
	}
	return nil
}

// detach copies the text that is kept, so that the rest of its row can be freed, and checks that JSON can carry it.
func detach(turns []fileTurn) error {
	for i, t := range turns {
		turns[i].reply = strings.Clone(t.reply)
		for j, message := range t.messages {
			if !utf8.ValidString(message.Content) {
				return errors.New("is not UTF-8; save the file as UTF-8 or UTF-16")
			}
			t.messages[j] = prompt.Message{Role: strings.Clone(message.Role), Content: strings.Clone(message.Content)}
		}
	}
	return nil
}
