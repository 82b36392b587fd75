package tritonapi

import "github.com/prometheus/client_golang/prometheus"

// collector serves the nv_inference metrics from the models' statistics.
type collector struct{ *API }

func (c collector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c collector) Collect(out chan<- prometheus.Metric) {
	waiting := int64(c.svc.Stats().Waiting)
	for _, m := range c.models {
		stats, failures := m.stats.read(m.config.Name)
		labels := prometheus.Labels{"model": stats.Name, "version": version}
		describe := func(name, help string, more ...string) *prometheus.Desc {
			return prometheus.NewDesc("nv_inference_"+name, help, more, labels)
		}
		counter := func(name, help string, value uint64) {
			out <- prometheus.MustNewConstMetric(describe(name, help), prometheus.CounterValue, float64(value))
		}
		times := stats.InferenceStats
		counter("request_success", "Requests that succeeded.", times.Success.Count)
		counter("count", "Prompts in the requests that succeeded.", stats.InferenceCount)
		counter("exec_count", "Runs of the model.", stats.ExecutionCount)
		counter("request_duration_us", "Microseconds that successful requests took.", times.Success.Ns/1000)
		counter("queue_duration_us", "Microseconds that successful requests queued.", times.Queue.Ns/1000)
		counter("compute_input_duration_us", "Microseconds spent reading inputs.", times.ComputeInput.Ns/1000)
		counter("compute_infer_duration_us", "Microseconds spent generating.", times.ComputeInfer.Ns/1000)
		counter("compute_output_duration_us", "Microseconds spent making last responses.", times.ComputeOutput.Ns/1000)

		failed := describe("request_failure", "Requests that failed.", "reason")
		for _, reason := range []string{rejected, canceled, backend, other} {
			out <- prometheus.MustNewConstMetric(failed, prometheus.CounterValue, float64(failures[reason]), reason)
		}
		// The engine's queue does not know Triton's names, so it is shared out among the models that have requests.
		pending := min(waiting, m.stats.inFlight.Load())
		waiting -= pending
		out <- prometheus.MustNewConstMetric(describe("pending_request_count", "Requests in the queue."), prometheus.GaugeValue, float64(pending))
	}
}
