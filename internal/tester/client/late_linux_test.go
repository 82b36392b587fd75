package client_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/inferpace/inferpace/internal/tester/client/clienttest"
)

// The tester is held up at a stream's first token, while three more are sent: one by one, or in one write.
func TestEventsThatPileUpBehindALateReadAreMarked(t *testing.T) {
	for _, c := range []struct {
		name   string
		writes []int
		want   int
	}{
		{"sent apart", []int{1, 1, 1}, 1},
		{"sent together", []int{3}, 0},
	} {
		for _, proxied := range []bool{false, true} {
			s := ChatSpeaker()
			heldUp, sent, resumed := make(chan struct{}), make(chan struct{}), make(chan struct{})
			url := listen(t, func(w http.ResponseWriter, r *http.Request) {
				write := func(text string) {
					_, _ = io.WriteString(w, text)
					w.(http.Flusher).Flush()
					time.Sleep(5 * time.Millisecond)
				}
				_, _ = io.Copy(io.Discard, r.Body)
				write(s.Text("first", 1))
				<-heldUp
				for _, events := range c.writes {
					write(strings.Repeat(s.Text("more", 1), events))
				}
				close(sent)
				<-resumed
				write(s.Text("last", 1) + s.Finish(5))
			})
			e, request := NewEndpoint("openai-chat"), NewRequest()
			if proxied {
				e.Proxy = url
			}
			seen := 0
			request.OnText = func(int, string) {
				seen++
				switch seen {
				case 1:
					close(heldUp)
					<-sent
				case 4:
					close(resumed)
				}
			}
			r := Do(t, connect(t, e, url), request)
			WantSuccess(t, r)
			Same(t, "the late reads of events "+c.name, append([]float64{}, r.LateReadsMS...), r.EventsMS[3:3+c.want])
		}
	}
}
