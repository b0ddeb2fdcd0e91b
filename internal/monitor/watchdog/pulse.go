package watchdog

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// pulse notices that this process has been suspended. The job probably was too, and no pass has seen that.
// A stop ends with SIGCONT, but a freeze shows only as a gap between the beats.
type pulse struct {
	mutex sync.Mutex
	// lastBeat is zero until it has been started.
	lastBeat time.Time
	resumed  time.Time
}

const (
	beatInterval = 500 * time.Millisecond
	longestGap   = 3 * beatInterval
)

func (p *pulse) start(ctx context.Context) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	p.beat(true)
	go func() {
		defer signal.Stop(continued)
		for {
			select {
			case <-ctx.Done():
				return
			case <-continued:
				p.beat(true)
			case <-time.After(beatInterval):
				p.beat(false)
			}
		}
	}()
}

func (p *pulse) beat(resumed bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if resumed || time.Since(p.lastBeat) > longestGap {
		p.resumed = time.Now()
	}
	p.lastBeat = time.Now()
}

// awakeSince is when the last suspension ended.
func (p *pulse) awakeSince() time.Time {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.lastBeat.IsZero() && time.Since(p.lastBeat) > longestGap {
		// It has only just ended, and the beat has yet to notice.
		return time.Now()
	}
	return p.resumed
}
