package profileapi

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/inferpace/inferpace/internal/random"
)

// folder is a place for traces. It is reached only through an os.Root, which no path or link can leave.
type folder struct{ root, within string }

// makeFolder takes the folder that a client asked for if that lies within root, and root itself if not.
// SGLang's own client names a folder in /tmp, so refusing would break it.
func makeFolder(root, asked string) (folder, error) {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return folder{}, err
	}
	confined, err := os.OpenRoot(root)
	if err != nil {
		return folder{}, err
	}
	defer confined.Close()
	if filepath.IsAbs(asked) {
		asked, _ = filepath.Rel(root, asked) // "" on another volume
	}
	if !filepath.IsLocal(asked) {
		return folder{root, "."}, nil
	}
	if err := confined.MkdirAll(asked, 0o755); err != nil {
		asked = "."
	}
	return folder{root, filepath.Clean(asked)}, nil
}

func (f folder) path() string { return filepath.Join(f.root, f.within) }

// write gives the file its name only once it is whole, since a client may be watching for it.
func (f folder) write(name string, steps []step) error {
	confined, err := os.OpenRoot(f.root)
	if err != nil {
		return err
	}
	defer confined.Close()
	unfinished := filepath.Join(f.within, fmt.Sprintf(".%x.part", random.Hash(name)))
	file, err := confined.OpenFile(unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	if err := errors.Join(writeTrace(packed, steps), packed.Close(), file.Close()); err != nil {
		return errors.Join(err, confined.Remove(unfinished))
	}
	return confined.Rename(unfinished, filepath.Join(f.within, name))
}

// writeTrace writes Chrome's trace format. At a fixed rate the steps of different streams overlap,
// and Perfetto drops events that overlap on one thread, so each goes on a thread that is free.
func writeTrace(w io.Writer, steps []step) error {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.startUS, b.startUS) })
	out := bufio.NewWriter(w)
	fmt.Fprint(out, `{"displayTimeUnit":"ms","traceEvents":[`+"\n")
	fmt.Fprint(out, `{"ph":"M","name":"process_name","pid":1,"tid":0,"ts":0,"args":{"name":"inferpace mock"}}`)
	var busyUntil []int64
	thread := 0
	for _, s := range steps {
		thread = freeThread(busyUntil, thread, s.startUS)
		if thread == len(busyUntil) {
			busyUntil = append(busyUntil, 0)
		}
		busyUntil[thread] = s.startUS + s.lengthUS
		fmt.Fprintf(out, ",\n"+`{"ph":"X","cat":"step","name":%q,"pid":1,"tid":%d,"ts":%d,"dur":%d,"args":{"prefill_tokens":%d,"decoding":%d}}`,
			s.stage(), thread+1, s.startUS, s.lengthUS, s.prefillTokens, s.decoding)
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// freeThread searches on from the last one taken: streams take their steps in turn, so the next is usually free.
func freeThread(busyUntil []int64, last int, at int64) int {
	for i := range busyUntil {
		if thread := (last + i) % len(busyUntil); busyUntil[thread] <= at {
			return thread
		}
	}
	return len(busyUntil)
}
