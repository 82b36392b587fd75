package bench

// claim does nothing, since Windows cannot lock a folder. The recorder still refuses the second run in one.
func claim(string) (release func(), ok bool) { return func() {}, true }
