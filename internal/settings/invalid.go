package settings

import (
	"errors"
	"fmt"
)

// InvalidError is a setting, or a file that a setting names, that cannot be used.
// The command line ends with its usage exit code on one.
type InvalidError struct {
	// Key is the setting's path in a config file, such as "tps" or "models.1.batching.kv_blocks".
	Key string
	Err error
	// InFile says that the fault lies in the contents of a config file, and not in a flag or a variable.
	InFile bool
}

// Invalid blames the setting at key. The message should follow from the key: "must be above 0, not -1".
func Invalid(key, format string, args ...any) error {
	return &InvalidError{Key: key, Err: fmt.Errorf(format, args...)}
}

func (e *InvalidError) Error() string { return e.Key + ": " + e.Err.Error() }

func (e *InvalidError) Unwrap() error { return e.Err }

// Blame lays err on the setting at key, unless it already names one.
func Blame(key string, err error) error {
	if _, named := errors.AsType[*InvalidError](err); named || err == nil {
		return err
	}
	return &InvalidError{Key: key, Err: err}
}
