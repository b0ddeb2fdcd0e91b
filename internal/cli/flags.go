package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// durationFlag is a time above zero. It also takes a bare number, as seconds.
type durationFlag struct{ value *time.Duration }

func (durationFlag) Type() string { return "duration" }

func (f durationFlag) String() string { return f.value.String() }

func (f durationFlag) Set(given string) error {
	if _, err := strconv.ParseFloat(given, 64); err == nil {
		given += "s"
	}
	duration, err := time.ParseDuration(given)
	if err != nil || duration <= 0 {
		return errors.New("give a time above zero, such as 90s or 5m")
	}
	*f.value = duration
	return nil
}

// failOnFlag takes a list of verdicts. Those that have a status of their own anyway may be among them.
type failOnFlag struct{ stalled bool }

func (*failOnFlag) Type() string { return "verdict" }

func (f *failOnFlag) String() string {
	if f.stalled {
		return string(diagnose.Stalled)
	}
	return ""
}

func (f *failOnFlag) Set(given string) error {
	for word := range strings.SplitSeq(given, ",") {
		switch diagnose.Verdict(word) {
		case diagnose.Stalled:
			f.stalled = true
		case diagnose.Deadlock, diagnose.Unknown:
		default:
			return errors.New("give stalled. The verdicts deadlock and unknown always fail")
		}
	}
	return nil
}

// ranksFlag collects the ranks of each time that it is given.
type ranksFlag struct {
	// set is nil if the flag is not given.
	set rankset.Set
	// given is the last value as the user wrote it.
	given string
}

func (*ranksFlag) Type() string { return "ranks" }

func (f *ranksFlag) String() string { return f.given }

func (f *ranksFlag) Set(given string) error {
	set, err := rankset.Parse(given)
	if err != nil {
		return err
	}
	f.set = append(f.set, set...)
	f.given = given
	return nil
}

func (f *ranksFlag) includes(p snapshot.Process) bool {
	return p.Rank.IsNumber() && f.set.Contains(int(p.Rank))
}
