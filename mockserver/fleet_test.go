package mockserver_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

func completeOn(t *testing.T, url string) (status int, reply gjson.Result) {
	t.Helper()
	body := `{"prompt": "` + strings.Repeat("one two three four ", 20) + `", "max_tokens": 8}`
	response, err := http.Post(url+"/v1/completions", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, gjson.ParseBytes(text)
}

func TestReplicasKeepTheirOwnNameCacheAndJournal(t *testing.T) {
	fleet := mockserver.StartTestFleet(t, 3, func(c *config.Config) { c.TPS, c.PrefixCache = 1e5, true })
	const cached = "usage.prompt_tokens_details.cached_tokens"
	for i, url := range fleet.URLs() {
		_, first := completeOn(t, url)
		_, second := completeOn(t, url)
		if name := first.Get("inferpace.replica").String(); name != fmt.Sprint("replica-", i) {
			t.Errorf("replica %d calls itself %q", i, name)
		}
		if first.Get(cached).Int() != 0 || second.Get(cached).Int() == 0 {
			t.Errorf("replica %d had %s tokens cached, then %s", i, first.Get(cached), second.Get(cached))
		}
		if seen := len(fleet.Replicas()[i].Requests(10)); seen != 2 {
			t.Errorf("replica %d saw %d requests", i, seen)
		}
	}
}

func TestOneReplicaCanDifferOrStop(t *testing.T) {
	fleet := mockserver.StartTestFleet(t, 3, func(c *config.Config) {
		c.TPS = 1e5
		c.PerReplica = []config.ReplicaSettings{{"replica": 1, "fault": "status=503"}}
	})
	fleet.Replicas()[0].Close()
	if status, _ := completeOn(t, fleet.URLs()[1]); status != http.StatusServiceUnavailable {
		t.Errorf("the faulty replica answered %d", status)
	}
	if status, _ := completeOn(t, fleet.URLs()[2]); status != http.StatusOK {
		t.Errorf("the sound replica answered %d", status)
	}
}

func TestASingleMockHasOnlyTheNameThatItIsGiven(t *testing.T) {
	for _, name := range []string{"", "pod-a"} {
		mock := mockserver.StartTest(t, func(c *config.Config) { c.TPS, c.ReplicaName = 1e5, name })
		_, reply := completeOn(t, mock.URL())
		if got := reply.Get("inferpace.replica"); got.String() != name || got.Exists() != (name != "") {
			t.Errorf("named %q, it sent %s", name, got.Raw)
		}
	}
	cfg := config.Default()
	cfg.Replicas = 2
	if _, err := mockserver.New(cfg); err == nil || !strings.Contains(err.Error(), "NewFleet") {
		t.Errorf("New of two replicas: %v", err)
	}
}
