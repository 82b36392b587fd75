package launch

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inferpace/inferpace/internal/redact"
)

func TestASecretSplitAcrossWritesIsMasked(t *testing.T) {
	var out strings.Builder
	var given redact.Secrets
	given.Add("hunter2")
	log := newServerLog(&out, redact.NewMasker(given, environment(nil, nil), nil))
	for _, b := range []byte("key hunter2\nNamespace(api_key='abc', max_tokens=5, eos_token='</s>')\nAuthorization: Bearer xyz") {
		_, _ = log.Write([]byte{b})
	}
	want := "key REDACTED\nNamespace(api_key='REDACTED', max_tokens=5, eos_token='</s>')\nAuthorization: Bearer REDACTED"
	if err := log.close(); err != nil || out.String() != want {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestTheTailIsBoundedAndOutlivesAFullDisk(t *testing.T) {
	reader, full := io.Pipe()
	reader.CloseWithError(errors.New("no space"))
	log := newServerLog(full, &redact.Masker{})
	for i := range 100 {
		fmt.Fprintf(log, "line %d\r\n\n", i)
	}
	fmt.Fprint(log, "1%\r50%\r", strings.Repeat("x", 2*maxLineBytes))
	tail := log.tail()
	if len(tail) != tailLines || !slices.Equal(tail[tailLines-2:], []string{"line 99", strings.Repeat("x", tailLineBytes)}) {
		t.Errorf("got %q", tail)
	}
	if err := log.close(); err == nil {
		t.Error("the lost log went unreported")
	}
}

func TestProgressShowsWhatASlowServerLastSaid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := newServerLog(nil, &redact.Masker{})
		progress := startProgress(&out, "vllm")
		progress.started([]string{"vllm", "a b"}, log)
		fmt.Fprint(log, "shard 1/2\a\r")
		progress.heard("no answer")
		time.Sleep(3 * time.Second)
		progress.ready("http://h")
		want := "starting vllm: vllm \"a b\"\nwaiting for vllm (2s; no answer): shard 1/2\\a\nvllm is ready at http://h after 3s\n"
		if out.String() != want {
			t.Errorf("got %q", &out)
		}
	})
}
