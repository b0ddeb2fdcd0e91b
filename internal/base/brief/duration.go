package brief

import (
	"strconv"
	"time"
)

// Duration gives "0.4 s", "30 s", "5 min 10 s" or "2 h".
func Duration(d time.Duration) string {
	const tenth = 100 * time.Millisecond
	switch {
	case d < tenth:
		return inUnits(d.Round(time.Millisecond), time.Second, "s")
	case d < 10*time.Second:
		return inUnits(d.Round(tenth), time.Second, "s")
	case d < 2*time.Minute:
		return inUnits(d.Round(time.Second), time.Second, "s")
	case d < 2*time.Hour:
		return inTwoUnits(d, time.Minute, "min", time.Second, "s")
	default:
		return inTwoUnits(d, time.Hour, "h", time.Minute, "min")
	}
}

func inUnits(d, unit time.Duration, name string) string {
	return strconv.FormatFloat(float64(d)/float64(unit), 'f', -1, 64) + " " + name
}

func inTwoUnits(d, large time.Duration, largeName string, small time.Duration, smallName string) string {
	d = d.Round(small)
	text := inUnits(d.Truncate(large), large, largeName)
	if rest := d % large; rest > 0 {
		text += " " + inUnits(rest, small, smallName)
	}
	return text
}

// Span words the last part of a time: "for the last 12 s", or "for the whole 30 s".
func Span(last, whole time.Duration) string {
	if last >= whole {
		return "for the whole " + Duration(whole)
	}
	return "for the last " + Duration(last)
}
