package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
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
