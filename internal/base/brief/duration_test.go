package brief

import (
	"testing"
	"time"
)

func TestADurationHasTheDigitsThatMatter(t *testing.T) {
	for d, want := range map[time.Duration]string{
		20 * time.Millisecond:        "0.02 s",
		2960 * time.Millisecond:      "3 s",
		30400 * time.Millisecond:     "30 s",
		310 * time.Second:            "5 min 10 s",
		2*time.Hour + 20*time.Second: "2 h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}
