package settings

// ValueOr returns an optional setting's value, or otherwise if it was left out.
func ValueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
