package alloctest

import "testing"

func TestOneGrowthOfABufferIsCounted(t *testing.T) {
	for room, want := range map[int]uint64{100: 0, 99: 1} {
		var buffer []byte
		got := Count(t, func() func() {
			buffer = make([]byte, 0, room)
			return func() {
				for range 100 {
					buffer = append(buffer, 0)
				}
			}
		})
		if got != want {
			t.Errorf("room for %d: %d allocations, want %d", room, got, want)
		}
	}
}
