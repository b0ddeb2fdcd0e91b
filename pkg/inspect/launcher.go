package inspect

import (
	"os"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// readLaunchers tells the ranks of a pass whether a process that has launched them is stopped.
func readLaunchers(processes []snapshot.Process) {
	host, _ := os.Hostname()
	byParent := map[int]*snapshot.Launcher{}
	for i := range processes {
		p := &processes[i]
		runsHere := p.Host == host && (p.State == snapshot.Live || p.State == snapshot.Stopped)
		if !runsHere || !p.Rank.IsNumber() {
			continue
		}
		stat, err := procfs.ReadStat(p.PID, p.PID)
		if err != nil {
			continue
		}
		launcher, known := byParent[stat.Parent]
		if !known {
			launcher = stoppedLauncher(stat.Parent)
			byParent[stat.Parent] = launcher
		}
		p.Launcher = launcher
	}
}

// stoppedLauncher looks at a rank's parent and its ancestors, up to the outermost launcher. It gives nil if none of
// them is stopped.
func stoppedLauncher(parent int) *snapshot.Launcher {
	var stopped []snapshot.Peer
	isBelowLauncher := true
	for pid := parent; pid > 0; {
		stat, err := procfs.ReadStat(pid, pid)
		if err != nil {
			break
		}
		isLauncher := launchenv.IsLauncher(stat.Name)
		if !isLauncher && !isBelowLauncher {
			break
		}
		isBelowLauncher = isBelowLauncher && !isLauncher
		if stat.State == 'T' {
			stopped = append(stopped, snapshot.Peer{PID: pid, Command: stat.Name})
		}
		pid = stat.Parent
	}
	if stopped == nil {
		return nil
	}
	return &snapshot.Launcher{Stopped: stopped}
}
