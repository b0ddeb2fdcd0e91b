package snapshot

// The order of the calls in the code*.go files is the format. A change needs a new [Format], and a branch for the old.

func codeProcess(c *coder, v, m *Process) {
	number(c, &v.Rank, m.Rank)
	number(c, &v.JobSize, m.JobSize)
	text(c, &v.Job, m.Job)
	number(c, &v.PID, m.PID)
	text(c, &v.Host, m.Host)
	text(c, &v.Command, m.Command)
	moment(c, &v.Time, m.Time)
	number(c, &v.Paused, m.Paused)
	text(c, &v.State, m.State)
	list(c, &v.Problems, m.Problems, eachText)
	list(c, &v.Modules, m.Modules, codeModule)
	listIn(c, &c.threads, slab, &v.Threads, m.Threads, codeThread)
	optional(c, &v.MPI, m.MPI, codeMPI)
	optional(c, &v.OpenMP, m.OpenMP, codeOpenMP)
	optional(c, &v.Crash, m.Crash, codeCrash)
}

func codeModule(c *coder, v, m *Module) {
	text(c, &v.Path, m.Path)
	number(c, &v.Start, m.Start)
}

func codeThread(c *coder, v, m *Thread) {
	number(c, &v.ID, m.ID)
	text(c, &v.Activity, m.Activity)
	number(c, &v.CPUTime, m.CPUTime)
	number(c, &v.Stack, m.Stack)
	flag(c, &v.Helper, m.Helper)
	optional(c, &v.Call, m.Call, codeCall)
	optional(c, &v.Wait, m.Wait, codeWait)
	number(c, &v.Fingerprint, m.Fingerprint)
	optional(c, &v.Opener, m.Opener, codeOpener)
}

func codeWait(c *coder, v, m *Wait) {
	text(c, &v.Kind, m.Kind)
	number(c, &v.Object, m.Object)
	text(c, &v.Name, m.Name)
	number(c, &v.Thread, m.Thread)
}

func codeOpener(c *coder, v, m *Opener) {
	number(c, &v.Thread, m.Thread)
	number(c, &v.Frames, m.Frames)
}

func codeStack(c *coder, v, m *Stack) {
	list(c, &v.Frames, m.Frames, codeFrame)
	codeSite(c, &v.Site, &m.Site)
	text(c, &v.Incomplete, m.Incomplete)
}

func codeSite(c *coder, v, m *Site) {
	text(c, &v.Function, m.Function)
	text(c, &v.File, m.File)
	number(c, &v.Line, m.Line)
}

func codeFrame(c *coder, v, m *Frame) {
	codeSite(c, &v.Site, &m.Site)
	text(c, &v.Module, m.Module)
	number(c, &v.Offset, m.Offset)
	flag(c, &v.Inlined, m.Inlined)
	flag(c, &v.Application, m.Application)
	flag(c, &v.InMPI, m.InMPI)
	flag(c, &v.InOpenMP, m.InOpenMP)
}

func codeOutcome(c *coder, v, m *Outcome) {
	text(c, &v.State, m.State)
	text(c, &v.Reason, m.Reason)
}
