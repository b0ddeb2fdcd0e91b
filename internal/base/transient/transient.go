// Package transient tries work again whose failure is likely to pass by itself.
package transient

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// Error is a failure that is likely to pass. It reads as its cause does.
type Error struct {
	Cause error
	// Patience is how long it is worth waiting for that.
	Patience time.Duration
}

func (e Error) Error() string { return e.Cause.Error() }

func (e Error) Unwrap() error { return e.Cause }

type limitKey struct{}

// WithLimit caps the patience of [Retry], for work that keeps others waiting.
func WithLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, limitKey{}, limit)
}

func patienceFor(ctx context.Context, failure Error) time.Duration {
	if limit, limited := ctx.Value(limitKey{}).(time.Duration); limited {
		return min(limit, failure.Patience)
	}
	return failure.Patience
}

// Retry calls attempt until it gives no [Error], or that error's patience is used up. It returns the last result.
//
// The pauses are random, and on average no shorter than an attempt, so that two programs which are in each
// other's way fall out of step. Only the pauses count, so a program that was suspended has not lost its patience.
func Retry(ctx context.Context, attempt func() error) error {
	const shortestPause, longestPause = time.Millisecond, time.Second
	var waited time.Duration
	for {
		start := time.Now()
		err := attempt()
		failure, isTransient := errors.AsType[Error](err)
		if !isTransient || waited >= patienceFor(ctx, failure) {
			return err
		}
		usual := max(time.Since(start), waited/16, shortestPause)
		pause := shortestPause + rand.N(min(2*usual, longestPause))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			waited += pause
		}
	}
}
