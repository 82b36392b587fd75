package analysis

import (
	"maps"
	"slices"

	"github.com/inferpace/inferpace/loadtest/record"
	"github.com/inferpace/inferpace/loadtest/summary"
)

// series is one tester's readings of one server, in order.
type series []*record.ServerReading

func readings(sources []*source) map[string][]series {
	byURL := map[string][]series{}
	for _, source := range sources {
		own := map[string]series{}
		for _, sample := range source.samples {
			if r := sample.Server; r != nil {
				own[r.URL] = append(own[r.URL], r)
			}
		}
		for url, s := range own {
			byURL[url] = append(byURL[url], s)
		}
	}
	return byURL
}

func scrapes(sources []*source) []summary.Scrape {
	var scrapes []summary.Scrape
	byURL := readings(sources)
	for _, url := range slices.Sorted(maps.Keys(byURL)) {
		all := byURL[url]
		s := summary.Scrape{
			URL: url, Source: all[0][0].Source,
			MeanQueueMS:   meanOf(all, func(r *record.ServerReading) *record.Total { return r.Queue }),
			MeanTTFTMS:    meanOf(all, func(r *record.ServerReading) *record.Total { return r.TTFT }),
			MeanITLMS:     meanOf(all, func(r *record.ServerReading) *record.Total { return r.ITL }),
			MeanE2EMS:     meanOf(all, func(r *record.ServerReading) *record.Total { return r.E2E }),
			PrefixHitRate: meanOf(all, func(r *record.ServerReading) *record.Total { return r.PrefixCache }),
			ImageHitRate:  meanOf(all, func(r *record.ServerReading) *record.Total { return r.ImageCache }),
		}
		var gauge, gauged float64
		for _, r := range underLoad(sources, url) {
			s.PeakRunning, s.PeakWaiting = higher(s.PeakRunning, r.Running), higher(s.PeakWaiting, r.Waiting)
			s.PeakKVUsage = higher(s.PeakKVUsage, r.KVUsage)
		}
		for _, r := range slices.Concat(all...) {
			if r.PrefixHitRate != nil {
				gauge, gauged = gauge+*r.PrefixHitRate, gauged+1
			}
		}
		if s.PrefixHitRate == nil {
			s.PrefixHitRate = ratio(gauge, gauged)
		}
		scrapes = append(scrapes, s)
	}
	return scrapes
}

// underLoad leaves out a server's readings from before and after the requests, whose gauges say nothing of them.
func underLoad(sources []*source, url string) (readings series) {
	for _, source := range sources {
		for _, sample := range source.samples {
			if r := sample.Server; r != nil && r.URL == url && sample.AtMS >= source.firstMS && sample.AtMS <= source.lastMS {
				readings = append(readings, r)
			}
		}
	}
	return readings
}

// scrapedMean is a mean over all servers.
func scrapedMean(sources []*source, total func(*record.ServerReading) *record.Total) *float64 {
	return meanOf(slices.Concat(slices.Collect(maps.Values(readings(sources)))...), total)
}

// meanOf divides the growth of a sum by that of its count. A count that falls means that the server restarted.
func meanOf(all []series, total func(*record.ServerReading) *record.Total) *float64 {
	var sum, count float64
	for _, s := range all {
		var last *record.Total
		for i, reading := range s {
			now := total(reading)
			if now == nil {
				continue
			}
			switch {
			case i == 0:
			case last == nil || now.Count < last.Count: // some servers list a series only once it has a value
				sum, count = sum+now.Sum, count+now.Count
			default:
				sum, count = sum+now.Sum-last.Sum, count+now.Count-last.Count
			}
			last = now
		}
	}
	return ratio(sum, count)
}

func higher(a, b *float64) *float64 {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
