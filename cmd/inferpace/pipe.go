package main

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
)

// outliveReader keeps a reader that leaves, as head does, from ending the process while a load, a profiler or a server is running.
// The signal is caught and not ignored, since a server that is started here would inherit the latter.
func outliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// readerLeft says that an error comes from writing to a standard output that nobody reads any more.
func readerLeft(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE)
}
