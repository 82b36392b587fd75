package cog

import "testing"

func TestLinesAreWrittenAsCogTritonWritesThem(t *testing.T) {
	got := Tokens.Line(128) + ExpectedTPS.Line(44) + ServerTPS.Line(43.999) + ExpectedE2E.Line(128.0/44) +
		ServerE2E.Line(1.3) + ExpectedTTFT.Line(1.0/44) + ServerTTFT.Line(0.004)
	const want = `Tokens processed: 128
Expected tokens per second: 44
Serverside tokens per second: 44.0
Expected execution time: 2.91
Serverside execution time: 1.3 seconds
Expected time to first token: 0.02 seconds
Serverside time to first token: 0.0 seconds
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if value, found := ServerE2E.Read(got + "Formatted prompt: `\nServerside execution time: 9 seconds`"); value != 1.3 || !found {
		t.Errorf("read %v, %v", value, found)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Tokens processed: NaN\n")
	f.Add("x\r\nTokens processed: 1e99 tokens")
	f.Fuzz(func(t *testing.T, logs string) {
		if value, found := Tokens.Read(logs); found && float64(int32(value)) != float64(int64(value)) {
			t.Errorf("read %v", value)
		}
	})
}
