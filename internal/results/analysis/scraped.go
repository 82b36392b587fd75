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

func scrapes(sources []*source, noOutput bool) []summary.Scrape {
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
		// A server may book a request without output as a reply of one token.
		if noOutput {
			s.MeanTTFTMS, s.MeanITLMS = nil, nil
		}
		for _, r := range underLoad(sources, url) {
			s.PeakRunning = higher(s.PeakRunning, r.Running)
			s.PeakWaiting = higher(s.PeakWaiting, r.Waiting)
			s.PeakKVUsage = higher(s.PeakKVUsage, r.KVUsage)
		}
		if s.PrefixHitRate == nil {
			s.PrefixHitRate = meanPrefixGauge(all)
		}
		scrapes = append(scrapes, s)
	}
	return scrapes
}

// meanPrefixGauge is the prefix hit rate of a server that reports a rate, and no totals.
func meanPrefixGauge(all []series) *float64 {
	var sum, count float64
	for _, s := range all {
		// The first of several readings is from before the run.
		for _, r := range s[min(1, len(s)-1):] {
			if r.PrefixHitRate != nil {
				sum += *r.PrefixHitRate
				count++
			}
		}
	}
	return ratio(sum, count)
}

// underLoad leaves out a server's readings from before and after the requests, whose gauges say nothing of them.
func underLoad(sources []*source, url string) (readings series) {
	for _, source := range sources {
		for _, sample := range source.samples {
			during := source.firstMS <= sample.AtMS && sample.AtMS <= source.lastMS
			if r := sample.Server; r != nil && r.URL == url && during {
				readings = append(readings, r)
			}
		}
	}
	return readings
}

// scrapedMean is a mean over all servers.
func scrapedMean(sources []*source, total func(*record.ServerReading) *record.Total) *float64 {
	var all []series
	for _, ofServer := range readings(sources) {
		all = append(all, ofServer...)
	}
	return meanOf(all, total)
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
			case i == 0: // the first reading is from before the run
			case last == nil || now.Count < last.Count: // some servers list a series only once it has a value
				sum += now.Sum
				count += now.Count
			default:
				sum = sum + now.Sum - last.Sum
				count = count + now.Count - last.Count
			}
			last = now
		}
	}
	return ratio(sum, count)
}

func higher(a, b *float64) *float64 {
	if a == nil {
		return b
	}
	if b != nil && *b > *a {
		return b
	}
	return a
}
