package drills

// slow makes everything that the engine does take several times as long, for running streams too.
func slow(r *run) error { return r.last(r.service.Slow(r.Factor)) }
