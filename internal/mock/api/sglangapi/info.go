package sglangapi

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/inferpace/inferpace/internal/version"
)

const weightVersion = "default"

// identity names the first model, since an SGLang server has one.
func (a *api) identity() object {
	name := a.svc.Models()[0].Name
	return object{
		"model_path": name, "served_model_name": name, "tokenizer_path": cmp.Or(a.svc.Config().Tokenizer, name),
		"preferred_sampling_params": nil, "weight_version": weightVersion,
	}
}

func (a *api) modelInfo(c echo.Context) error {
	info := a.identity()
	maps.Copy(info, object{
		"is_generation": true, "has_image_understanding": true, "has_audio_understanding": true,
		"model_type": "mock", "architectures": []string{"MockForCausalLM"},
	})
	return c.JSON(http.StatusOK, info)
}

func (a *api) serverInfo(c echo.Context) error {
	model, stats, state := a.svc.Models()[0], a.svc.Stats(), object{}
	if stats.Drafts > 0 {
		state["avg_spec_accept_length"] = 1 + float64(stats.AcceptedTokens)/float64(stats.Drafts)
	}
	info := a.identity()
	maps.Copy(info, object{
		"version": version.String(), "internal_states": []object{state},
		"context_length": model.MaxModelLen, "max_req_input_len": model.MaxModelLen - 1,
		"max_running_requests": unlessZero(model.MaxNumSeqs), "max_queued_requests": model.MaxQueue,
		"max_total_num_tokens": unlessZero(model.KVBlocks * model.BlockSize), "page_size": model.BlockSize,
		"chunked_prefill_size": unlessZero(model.MaxNumBatchedTokens), "disable_radix_cache": !model.PrefixCache,
		"speculative_num_draft_tokens": unlessZero(model.SpeculativeTokens),
		"incremental_streaming_output": a.svc.Config().SGLang.IncrementalStreamingOutput,
		"enable_metrics":               true, "disaggregation_mode": cmp.Or(a.svc.Config().Role, "null"), "tp_size": 1, "dp_size": a.svc.Config().Ranks(),
		// vllm-router reads these before it subscribes to KV events.
		"kv_block_size": model.BlockSize, "model_id": model.Name,
	})
	return c.JSON(http.StatusOK, info)
}

func unlessZero(value int) *int {
	if value == 0 {
		return nil
	}
	return &value
}

// flushCache empties the caches once nothing runs or waits. It waits for that for at most ?timeout seconds.
func (a *api) flushCache(c echo.Context) error {
	const pace = 10 * time.Millisecond
	timeout, err := strconv.ParseFloat(cmp.Or(c.QueryParam("timeout"), "0"), 64)
	if err != nil || timeout < 0 || math.IsNaN(timeout) {
		return refuse(c, malformed("timeout must be a number of seconds, 0 or more."))
	}
	for began := time.Now(); ; {
		if stats := a.svc.Stats(); stats.Running+stats.Waiting == 0 {
			a.svc.ResetPrefixCache()
			a.svc.ResetImageCache()
			return c.String(http.StatusOK, "Cache flushed.\n")
		}
		if time.Since(began).Seconds() >= timeout || c.Request().Context().Err() != nil {
			return c.String(http.StatusBadRequest, "Flush cache failed: requests are running or waiting.\n")
		}
		time.Sleep(pace)
	}
}
