package view

import "github.com/rankscope/rankscope/pkg/snapshot"

// DistributedCall gives the first thread of a process that is in torch.distributed, or nil.
func DistributedCall(process *snapshot.Process) *snapshot.Thread {
	for i := range process.Threads {
		if thread := &process.Threads[i]; thread.Distributed != nil {
			return thread
		}
	}
	return nil
}

// distributedLine is empty for a process that does not use torch.distributed.
func distributedLine(s *snapshot.Snapshot, process *snapshot.Process) string {
	if process.Distributed == nil || len(process.Threads) == 0 {
		return ""
	}
	thread := DistributedCall(process)
	if thread == nil {
		return "Outside torch.distributed: " + s.Stacks[process.Threads[0].Stack].UserLine().String() + "\n"
	}
	line := snapshot.UserLine{Site: s.Stacks[thread.Stack].UserLine().Site}
	line.Call.Script = thread.Distributed.Name
	return "In torch.distributed: " + line.String() + "\n"
}

func distributedText(state *snapshot.Distributed) string {
	if state.Backend == "" {
		return "torch.distributed"
	}
	return "torch.distributed (" + state.Backend + ")"
}
