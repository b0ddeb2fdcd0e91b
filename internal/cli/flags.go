package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
)

// durationFlag also takes a bare number, as seconds.
type durationFlag struct{ *time.Duration }

func (durationFlag) Type() string { return "duration" }

func (f durationFlag) Set(text string) (err error) {
	if _, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
		text += "s"
	}
	if *f.Duration, err = time.ParseDuration(text); err != nil || *f.Duration <= 0 {
		return errors.New("give a time above zero, such as 90s or 5m")
	}
	return nil
}

type rankFlag struct {
	rankset.Set
	text string
}

func (f *rankFlag) String() string { return f.text }

func (*rankFlag) Type() string { return "ranks" }

type rankValue struct{ *rankFlag }

func (v rankValue) Set(text string) error {
	set, err := rankset.Parse(text)
	v.rankFlag.Set, v.text = append(v.rankFlag.Set, set...), text
	return err
}
