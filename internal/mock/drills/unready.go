package drills

// unready fails the readiness routes of a replica that serves as before.
func unready(r *run) error { return r.last(r.service.FailReadiness()) }
