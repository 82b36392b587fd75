package record

import "strings"

// fillMissing gives a record from the first release the fields that were added since, where it can.
// That release said what the tester ran out of only in its message. Its wording is fixed in the folders that it wrote,
// and later records have the field, so today's messages are free to change.
func (r *Request) fillMissing() {
	e := r.Error
	if e == nil || e.Kind != KindClient || e.Resource != "" {
		return
	}
	switch {
	case strings.Contains(e.Message, "descriptor"), strings.Contains(e.Message, "open files"):
		e.Resource = ResourceDescriptors
	case strings.Contains(e.Message, "memory"):
		e.Resource = ResourceSocketMemory
	default:
		e.Resource = ResourcePorts
	}
}
