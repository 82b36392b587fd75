package gate

// Threshold is the number that the figure is held to, in the figure's unit.
func (g Gate) Threshold() float64 { return g.limit }
