package drills

// inject gives new requests a fault, beside any that are configured.
func inject(r *run) error { return r.last(r.service.AddFault(*r.Fault)) }
