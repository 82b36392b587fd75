package perf

import "testing"

// BenchmarkIdleFleet starts 64 replicas. serve prints its first line only once all of them listen.
func BenchmarkIdleFleet(b *testing.B) {
	reportMedians(b, func() figures {
		fleet := startMock("--replicas 64 --preset llama-3.1-8b --prefix-cache")
		defer fleet.stop()
		return figures{"ready-ms": fleet.startup.Seconds() * 1e3, "peak-MB": fleet.peakKiB() * 1024 / 1e6}
	})
}
