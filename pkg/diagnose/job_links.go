package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// link is a pair of ranks between which the sockets have not been shown to be empty.
type link struct {
	// flow is the largest of the latest reading that had any.
	flow
	// looks is the number of readings that had any, and age is that of the oldest.
	looks int
	age   int
	// failing says that the kernel sends in vain.
	failing bool
	// ofLauncher says that the link is not the ranks' own, but that of the launcher of from.
	ofLauncher bool
}

// isStuck tells a link that holds something up from one at which there was no second look.
func (l *link) isStuck() bool {
	return l.looks > 1 || l.failing
}

// isLoop reports whether the link leads from a rank to itself.
func (l *link) isLoop() bool {
	return l.to != nil && l.from == l.to
}

// weight is greater for a link that is likelier to hold a message.
func (l *link) weight() int {
	if l.isLoop() {
		return -1
	}
	return l.bytes
}

// socketHistory has the recent readings of a job's sockets, the latest first.
type socketHistory []*socketReading

func (j *job) recentSockets() socketHistory {
	var history socketHistory
	for age := range min(len(j.snapshot.Passes), recentPasses+1) {
		if reading := j.readSockets(age); reading != nil {
			history = append(history, reading)
		}
	}
	return history
}

// isNeverRead reports whether a running process has left bytes in a socket at every look. A progress loop would have
// taken them, so that socket can end no wait.
func (h socketHistory) isNeverRead(end *connectionEnd) bool {
	if len(h) < 2 || end.owner == nil || end.owner.State != snapshot.Live {
		return false
	}
	var later *connectionEnd
	for _, reading := range h {
		same := reading.sameEnd(end)
		if same == nil || same.Unread == 0 {
			return false
		}
		if later != nil && later.Unread < same.Unread {
			return false
		}
		later = same
	}
	return true
}

// busyLinks takes the number of passes before the last through which the job has stood as it does now.
//
// Evidence: a message that is on its way all that time is in a socket all that time, or the steps that make its
// connection are. One look may fall between two steps, so it takes two empty ones to clear a pair of ranks. The older
// has a pass after it, which would show what had just arrived.
func (h socketHistory) busyLinks(unchanged int) []*link {
	const emptyLooksToClear = 2
	var links []*link
	byPair := map[[2]*process]*link{}
	readings := 0
	for _, reading := range h {
		if reading.age > unchanged {
			break
		}
		readings++
		for _, f := range reading.flows(h.isNeverRead) {
			l := cmp.Or(byPair[[2]*process{f.from, f.to}], byPair[[2]*process{f.to, f.from}])
			if l == nil {
				l = &link{flow: f, looks: 1, age: reading.age}
				byPair[[2]*process{f.from, f.to}] = l
				links = append(links, l)
			}
			l.note(f, reading.age, readings == 1)
		}
	}
	return slices.DeleteFunc(links, func(l *link) bool {
		return readings-l.looks >= emptyLooksToClear && !l.failing
	})
}

// note takes the flows of the readings from the latest to the oldest.
func (l *link) note(f flow, age int, isLatestReading bool) {
	if age != l.age {
		l.looks++
		l.age = age
	}
	if l.looks == 1 && f.bytes > l.bytes {
		l.flow = f
	}
	l.failing = l.failing || (isLatestReading && f.retried)
}

// stuckLauncher gives nil unless a launcher sends in vain. Ranks meet through it in MPI_Init and MPI_Finalize, and ask
// it for each other's addresses. It carries none of their messages, so it casts no doubt on a deadlock.
func (j *job) stuckLauncher() *link {
	for i := range j.processes {
		p := &j.processes[i]
		if p.Network != nil && p.Network.Sockets != nil && p.Network.Sockets.StuckAtLauncher > 0 {
			return &link{flow: flow{from: p, bytes: p.Network.Sockets.StuckAtLauncher}, failing: true, ofLauncher: true}
		}
	}
	return nil
}

// passesInSamePhases counts the passes before the last in which each rank had come as far as it has now. A rank sends
// its last message just before it finalizes or exits.
func (j *job) passesInSamePhases() int {
	count := recentPasses
	for i := range j.processes {
		p := &j.processes[i]
		for n, sample := range slices.Backward(p.earlier) {
			samePhase := sample.MPI == nil || sample.MPI.Info.Phase == p.phase()
			if sample.State != p.State || !samePhase {
				count = min(count, len(p.earlier)-1-n)
				break
			}
		}
	}
	return count
}
