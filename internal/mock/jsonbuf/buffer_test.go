package jsonbuf

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestMembersGetTheirCommas(t *testing.T) {
	var b Buffer
	b.Raw("{").Key("a").Ints([]int{1, 2}).Key("b").Ints(nil).Key("c").Float(0.1).Key("d").Fixed(0.1).Key("e").Value(make(chan int)).Raw("}")
	if got, want := string(b.Bytes), `{"a":[1,2],"b":[],"c":0.1,"d":0.100000,"e":null}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("a\"b\\c\n\x00\u2028\u0085é猫")
	f.Add("\xff")
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		quoted := new(Buffer).Quote(text).Bytes
		if err := json.Unmarshal(quoted, &back); err != nil || back != string([]rune(text)) {
			t.Errorf("%q came back as %q, %v", text, back, err)
		}
		if strings.ContainsAny(string(quoted), "\r\n\u0085\u2028\u2029") {
			t.Errorf("%q has a line break", quoted)
		}
	})
}
