package analysis

// HasMetric says whether MetricNamed knows a name.
func HasMetric(name string) bool { return metrics()[name] != nil }
