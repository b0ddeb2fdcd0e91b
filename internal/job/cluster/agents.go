package cluster

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// Agents holds what lasts from one round to the next. Several [Cluster] values can share one, in turn.
// Its zero value is ready, and it must be closed.
type Agents struct {
	binary *binary
	// needsCopy has the nodes that do not have this binary at its own path.
	needsCopy map[string]bool
	// serial numbers the requests, from 1.
	serial int
	// crews are by Slurm job. That of ssh has no name.
	crews map[string]*crew
}

// Close has every agent leave.
func (a *Agents) Close() {
	var links []*link
	for _, crew := range a.crews {
		links = append(links, crew.links...)
		crew.links = nil
		clear(crew.linkOf)
	}
	closeLinks(links)
}

func (a *Agents) prepare() error {
	if a.binary == nil {
		own, err := readOwnBinary()
		if err != nil {
			return err
		}
		a.binary = own
	}
	if a.crews == nil {
		a.needsCopy = map[string]bool{}
		a.crews = map[string]*crew{}
	}
	return nil
}

// crew is the agents that one transport has started.
type crew struct {
	terms
	// links are those whose agents stay, and linkOf gives the one through which each node is asked.
	links  []*link
	linkOf map[string]*link
	starts map[string]startRecord
	// commands counts all that have been run.
	commands int
}

// startRecord is what has become of the attempts to give a node an agent that stays.
type startRecord struct {
	// count is that of the rounds in which one was made, and latest the time of the last.
	count  int
	latest time.Time
	// failure is nil if that one has succeeded.
	failure error
}

var (
	errAgentsEnd   = errors.New("its agent has ended again and again, and is started anew after a pause")
	errNoStepsLeft = errors.New("rankscope has started as many job steps as it allows itself")
)

func newCrew(terms terms) *crew {
	return &crew{terms: terms, linkOf: map[string]*link{}, starts: map[string]startRecord{}}
}

// isDue holds after a pause that doubles with each attempt. A node that fails for a week so costs under twenty.
func (s startRecord) isDue(now time.Time) bool {
	const attemptsWithoutPause, firstPause, mostDoublings = 3, 15 * time.Second, 20
	if s.count < attemptsWithoutPause {
		return true
	}
	pause := firstPause << min(s.count-attemptsWithoutPause, mostDoublings)
	return now.Sub(s.latest) >= pause
}

func (c *crew) noteStart(node string, failure error) {
	c.starts[node] = startRecord{count: c.starts[node].count + 1, latest: time.Now(), failure: failure}
}

// nodesByLink sorts those of some nodes that have an agent.
func (c *crew) nodesByLink(nodes []string) map[*link][]string {
	byLink := map[*link][]string{}
	for _, node := range nodes {
		if l := c.linkOf[node]; l != nil && !l.hasEnded() {
			byLink[l] = append(byLink[l], node)
		}
	}
	return byLink
}

func (c *crew) keep(l *link) {
	c.links = append(c.links, l)
	for _, node := range l.agents() {
		c.linkOf[node] = l
	}
}

// takeIdleLinks removes those through which no node is asked any more.
func (c *crew) takeIdleLinks() []*link {
	maps.DeleteFunc(c.linkOf, func(_ string, l *link) bool { return l.hasEnded() })
	inUse := map[*link]bool{}
	for _, l := range c.linkOf {
		inUse[l] = true
	}
	idle := slices.DeleteFunc(c.links, func(l *link) bool { return inUse[l] })
	c.links = slices.Collect(maps.Keys(inUse))
	return idle
}
