package transient

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryWaitsAsLongAsTheErrorAndTheContextAllow(t *testing.T) {
	cause := errors.New("busy")
	passing := Error{Cause: cause, Patience: time.Second}
	for name, c := range map[string]struct {
		err         error
		limit, want time.Duration
	}{
		"a lasting error":   {err: cause, limit: time.Hour},
		"a transient error": {err: passing, limit: time.Hour, want: time.Second},
		"a lower limit":     {err: passing, limit: 20 * time.Millisecond, want: 20 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := Retry(WithLimit(t.Context(), c.limit), func() error { return c.err })
			if waited := time.Since(start); !errors.Is(err, cause) || waited < c.want || waited > c.want*5/4 {
				t.Errorf("%s gave %v after %v", name, err, waited)
			}
		})
	}
}

func TestRetryEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Retry(ctx, func() error {
		cancel()
		return Error{Cause: errors.New("busy"), Patience: time.Hour}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}
