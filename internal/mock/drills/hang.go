package drills

// hang leaves new requests without so much as headers, while the readiness routes say that all is well.
func hang(r *run) error { return r.last(r.service.Hang()) }
