package printable

import "testing"

func TestControlCharactersAreSpelledOut(t *testing.T) {
	if got, want := Text("é\x1b[2J\r\u009b\u202e\n\tx"), `é\x1b[2J\r\u009b\u202e`+"\n\tx"; got != want {
		t.Errorf("Text = %q, want %q", got, want)
	}
	if got, want := Line(" one\n two\a three", 12), `one two\a t…`; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
}
