package mockserver_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/inferpace/inferpace/mockserver"
	"github.com/inferpace/inferpace/mockserver/config"
)

const (
	askPrefill = `"max_tokens":1,"kv_transfer_params":{"do_remote_decode":true,"do_remote_prefill":false,"remote_host":null,"remote_port":null}`
	// The room is beyond what a float holds exactly.
	inRoom = `"max_tokens":5,"bootstrap_host":"127.0.0.1","bootstrap_port":null,"bootstrap_room":7803036812746361947`
)

// pair is a prefill and a decode replica for a fake clock. Its prompt takes 10 + 100 ms to prefill and 5 ms to transfer, and a token 10 ms.
func pair(t *testing.T) (prefill, decode *mockserver.Server) {
	t.Helper()
	cfg := config.Default()
	cfg.Replicas, cfg.PrefillReplicas = 2, 1
	cfg.TPS, cfg.PrefillTokenTime, cfg.TransferTokenTime = 100, time.Millisecond, 50*time.Microsecond
	cfg.MaxNumSeqs, cfg.KVBlocks = 1, 14
	fleet, err := mockserver.NewFleet(cfg, mockserver.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return fleet.Replicas()[0], fleet.Replicas()[1]
}

// completeHalf sends a prompt of 100 tokens with further members.
func completeHalf(ctx context.Context, mock http.Handler, members string) gjson.Result {
	body := `{"prompt":[` + strings.Repeat("7,", 99) + `7],"ignore_eos":true,` + members + `}`
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/completions", strings.NewReader(body))
	request.Header.Set("X-Request-Id", "both-halves")
	response := httptest.NewRecorder()
	mock.ServeHTTP(response, request)
	return gjson.Parse(response.Body.String())
}

func askDecode(prefilled gjson.Result) string {
	return `"max_tokens":5,"kv_transfer_params":` + prefilled.Get("kv_transfer_params").Raw
}

func wantMembers(t *testing.T, reply gjson.Result, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := reply.Get(path).String(); got != value {
			t.Errorf("%s is %q, want %q, in %s", path, got, value, reply.Raw)
		}
	}
}

func wantFailure(t *testing.T, reply gjson.Result, words string) {
	t.Helper()
	if !strings.Contains(reply.Get("error.message").Str, words) {
		t.Errorf("want an error with %q, got %s", words, reply.Raw)
	}
}

func seriesOf(mock http.Handler, name string) string {
	response := httptest.NewRecorder()
	mock.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return regexp.MustCompile(`(?m)^vllm:` + name + `\{.*\} (.*)$`).FindStringSubmatch(response.Body.String())[1]
}

var paidOnce = map[string]string{
	"usage.completion_tokens": "5", "inferpace.handover.kind": "transferred", "inferpace.handover.prefill_replica": "replica-0",
	"inferpace.handover.prefill_ms": "110", "inferpace.handover.transfer_ms": "5",
	"inferpace.server.first_token_ms": "125", "inferpace.server.e2e_ms": "165", "inferpace.expected.e2e_ms": "165",
}

func TestPrefillIsPaidOnceInVLLMsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		began := time.Now()
		first := completeHalf(t.Context(), prefill, askPrefill)
		time.Sleep(7 * time.Millisecond) // the router's own time, which the timings must leave out
		if used := seriesOf(prefill, "kv_cache_usage_perc"); used != "0.5" {
			t.Errorf("before the fetch, %s of the pool is held", used)
		}
		wantMembers(t, completeHalf(t.Context(), decode, askDecode(first)), paidOnce)
		if took := time.Since(began); took != 172*time.Millisecond {
			t.Errorf("both halves took %v", took)
		}
		if used := seriesOf(prefill, "kv_cache_usage_perc"); used != "0" {
			t.Errorf("after the fetch, %s of the pool is held", used)
		}
	})
}

func TestOnlyDecodeGeneratesInSGLangsWay(t *testing.T) {
	for _, delays := range [][2]time.Duration{{0, 0}, {30 * time.Millisecond, 0}, {0, 30 * time.Millisecond}, {0, time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			prefill, decode := pair(t)
			first := make(chan gjson.Result)
			time.AfterFunc(delays[0], func() { first <- completeHalf(t.Context(), prefill, inRoom) })
			time.Sleep(delays[1])
			wantMembers(t, completeHalf(t.Context(), decode, inRoom), paidOnce)
			wantMembers(t, <-first, map[string]string{"usage.completion_tokens": "1"})
		})
	}
}

func TestADecodesAttemptBeginsWhereItsPrefillEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		attempts := func() gjson.Result {
			response := httptest.NewRecorder()
			decode.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/inferpace/attempts?after=0", nil))
			return gjson.Parse(response.Body.String())
		}
		attempts() // they are kept only once somebody reads them
		began := time.Now()
		go completeHalf(t.Context(), prefill, inRoom)
		completeHalf(t.Context(), decode, inRoom)
		attempt := attempts().Get("attempts.0")
		wantMembers(t, attempt, map[string]string{"first_token_ms": "15", "e2e_ms": "55"})
		if after := attempt.Get("arrived_at").Time().Sub(began); after != 110*time.Millisecond {
			t.Errorf("its times count from %v, and the prefill took 110ms", after)
		}
	})
}

func TestALongPrefillQueueIsNoMissingPeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		go completeHalf(t.Context(), prefill, `"max_tokens":2,"inferpace":{"ttft":"60s"}`)
		synctest.Wait()
		go completeHalf(t.Context(), prefill, inRoom)
		wantMembers(t, completeHalf(t.Context(), decode, inRoom), map[string]string{
			"inferpace.handover.prefill_queue_ms": "60010", "inferpace.server.queue_ms": "60010", "inferpace.server.e2e_ms": "60175",
		})
	})
}

func TestAMissingPeerIsAnErrorAfterTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		began := time.Now()
		wantFailure(t, completeHalf(t.Context(), decode, inRoom), "its prefill did not turn up within 30s")
		wantFailure(t, completeHalf(t.Context(), prefill, inRoom), "its decode did not turn up within 30s")
		if took := time.Since(began); took != time.Minute {
			t.Errorf("both errors took %v", took)
		}
		if used := seriesOf(prefill, "kv_cache_usage_perc"); used != "0" {
			t.Errorf("%s of the pool is still held", used)
		}
	})
}

func TestUnclaimedBlocksExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		first := completeHalf(t.Context(), prefill, askPrefill)
		completeHalf(t.Context(), prefill, askPrefill)
		// The pool is now full, until the first lease ends 30 s after its prefill.
		wantMembers(t, completeHalf(t.Context(), prefill, askPrefill), map[string]string{"inferpace.expected.queue_ms": "29890"})
		wantFailure(t, completeHalf(t.Context(), decode, askDecode(first)), "have expired")
		time.Sleep(time.Minute)
		if expired := seriesOf(prefill, "nixl_num_kv_expired_reqs_total"); expired != "3" {
			t.Errorf("%s prefills expired", expired)
		}
	})
}

func TestADecodeThatLeavesFreesItsPrefill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		go completeHalf(ctx, decode, inRoom)
		completeHalf(t.Context(), prefill, inRoom)
		if used, failed := seriesOf(prefill, "kv_cache_usage_perc"), seriesOf(decode, "nixl_num_failed_transfers_total"); used != "0" || failed != "0" {
			t.Errorf("%s of the pool is held, and %s transfers failed", used, failed)
		}
	})
}

func TestAPrefillThatLeavesFailsItsDecodeAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		began := time.Now()
		go completeHalf(ctx, prefill, inRoom)
		wantFailure(t, completeHalf(t.Context(), decode, inRoom), "was cancelled")
		if took := time.Since(began); took != 50*time.Millisecond {
			t.Errorf("the error took %v", took)
		}
	})
}

func TestWithoutTransferFieldsPrefillIsPaidTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prefill, decode := pair(t)
		completeHalf(t.Context(), prefill, `"max_tokens":1`)
		wantMembers(t, completeHalf(t.Context(), decode, `"max_tokens":5`), map[string]string{
			"inferpace.handover.kind": "repeated", "inferpace.server.first_token_ms": "220",
		})
		wantMembers(t, completeHalf(t.Context(), decode, `"max_tokens":5`), map[string]string{
			"inferpace.handover.kind": "missing", "inferpace.server.first_token_ms": "110",
		})
	})
}

func TestBadTransferFieldsAreRefused(t *testing.T) {
	_, decode := pair(t)
	for members, words := range map[string]string{
		`"bootstrap_room":1.5`:                            "bootstrap_room",
		`"bootstrap_room":1,"bootstrap_port":70000`:       "bootstrap_port",
		`"kv_transfer_params":{"do_remote_prefill":true}`: "remote_request_id",
	} {
		wantFailure(t, completeHalf(t.Context(), decode, members), words)
	}
}

func withRole(role string, peers ...string) func(*config.Config) {
	return func(c *config.Config) { c.Role, c.TransferPeers, c.TPS, c.KVBlocks = role, peers, 1000, 14 }
}

func roomAt(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf(`"max_tokens":5,"bootstrap_room":9,"bootstrap_host":%q,"bootstrap_port":%s`, host, port)
}

func TestHalvesMeetAcrossProcesses(t *testing.T) {
	prefill := mockserver.StartTest(t, withRole(config.RolePrefill))
	decode := mockserver.StartTest(t, withRole(config.RoleDecode, "127.0.0.0/8"))
	transferred := map[string]string{"usage.completion_tokens": "5", "inferpace.handover.kind": "transferred"}

	response, err := http.Post(prefill.URL()+"/v1/completions", "application/json", strings.NewReader(`{"prompt":"Hello",`+askPrefill+`}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	first, _ := io.ReadAll(response.Body)
	wantMembers(t, completeHalf(t.Context(), decode, askDecode(gjson.ParseBytes(first))), transferred)

	address, _ := url.Parse(prefill.URL())
	go completeHalf(t.Context(), prefill, roomAt(address.Host))
	wantMembers(t, completeHalf(t.Context(), decode, roomAt(address.Host)), transferred)

	for deadline := time.Now().Add(10 * time.Second); seriesOf(prefill, "kv_cache_usage_perc") != "0"; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the fetched blocks are still held")
		}
	}
}

func TestOnlyAnAllowedHostIsDialled(t *testing.T) {
	var connections atomic.Int32
	named := httptest.NewUnstartedServer(http.NotFoundHandler())
	named.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	named.Start()
	defer named.Close()
	address := named.Listener.Addr().String()
	host, port, _ := net.SplitHostPort(address)
	params := fmt.Sprintf(`"kv_transfer_params":{"do_remote_prefill":true,"remote_request_id":"a","remote_host":%q,"remote_port":%s}`, host, port)

	for _, peers := range [][]string{nil, {"localhost", "127.0.0.2", "127.1.0.0/16"}} {
		decode := mockserver.StartTest(t, withRole(config.RoleDecode, peers...))
		wantFailure(t, completeHalf(t.Context(), decode, params), "no --transfer-peer allows")
		wantFailure(t, completeHalf(t.Context(), decode, roomAt(address)), "no --transfer-peer allows")
	}
	if n := connections.Load(); n != 0 {
		t.Fatalf("a host that no flag allows got %d connections", n)
	}
	decode := mockserver.StartTest(t, withRole(config.RoleDecode, host))
	wantFailure(t, completeHalf(t.Context(), decode, params), address)
	if connections.Load() == 0 {
		t.Error("the allowed host was not dialled, so the check above proves nothing")
	}
}
