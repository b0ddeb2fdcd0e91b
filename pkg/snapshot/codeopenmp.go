package snapshot

import "github.com/rankscope/rankscope/pkg/ompd"

func codeOpenMP(c *coder, v, m *OpenMP) {
	codeOpenMPInfo(c, &v.Info, &m.Info)
	codeOutcome(c, &v.Outcome, &m.Outcome)
	list(c, &v.Threads, m.Threads, codeOpenMPThread)
	list(c, &v.Regions, m.Regions, codeRegion)
	list(c, &v.Tasks, m.Tasks, codeTask)
	list(c, &v.Locks, m.Locks, codeLock)
	list(c, &v.Settings, m.Settings, codeSetting)
	list(c, &v.Environment, m.Environment, codeSetting)
	list(c, &v.Defaults, m.Defaults, codeSetting)
}

func codeOpenMPInfo(c *coder, v, m *ompd.Info) {
	text(c, &v.Implementation, m.Implementation)
	number(c, &v.Version, m.Version)
	flag(c, &v.Started, m.Started)
	flag(c, &v.Debug, m.Debug)
}

func codeOpenMPThread(c *coder, v, m *ompd.Thread) {
	number(c, &v.OSThread, m.OSThread)
	number(c, &v.Region, m.Region)
	number(c, &v.Number, m.Number)
	number(c, &v.Task, m.Task)
	text(c, &v.State, m.State)
	text(c, &v.Barrier, m.Barrier)
	number(c, &v.Lock, m.Lock)
	list(c, &v.Awaits, m.Awaits, eachNumber)
	flag(c, &v.Held, m.Held)
	number(c, &v.Progress, m.Progress)
	optional(c, &v.Tool, m.Tool, codeToolThread)
}

func codeToolThread(c *coder, v, m *ompd.ToolThread) {
	text(c, &v.State, m.State)
	number(c, &v.WaitID, m.WaitID)
	number(c, &v.Data, m.Data)
}

func codeRegion(c *coder, v, m *ompd.Region) {
	number(c, &v.ID, m.ID)
	number(c, &v.Address, m.Address)
	number(c, &v.Parent, m.Parent)
	number(c, &v.ParentNumber, m.ParentNumber)
	number(c, &v.Level, m.Level)
	number(c, &v.ActiveLevel, m.ActiveLevel)
	list(c, &v.Members, m.Members, codeMember)
	codePlace(c, &v.Code, &m.Code)
	number(c, &v.Frame, m.Frame)
	text(c, &v.Barrier, m.Barrier)
	list(c, &v.Missing, m.Missing, eachNumber)
	optional(c, &v.Tool, m.Tool, codeToolRegion)
}

func codeToolRegion(c *coder, v, m *ompd.ToolRegion) {
	number(c, &v.Data, m.Data)
	flag(c, &v.Lightweight, m.Lightweight)
}

func codeMember(c *coder, v, m *ompd.Member) {
	number(c, &v.OSThread, m.OSThread)
	flag(c, &v.Lost, m.Lost)
	number(c, &v.Task, m.Task)
}

func codePlace(c *coder, v, m *ompd.Code) {
	number(c, &v.Address, m.Address)
	text(c, &v.Function, m.Function)
	text(c, &v.File, m.File)
	number(c, &v.Line, m.Line)
}

func codeTask(c *coder, v, m *ompd.Task) {
	number(c, &v.ID, m.ID)
	number(c, &v.Address, m.Address)
	number(c, &v.Region, m.Region)
	number(c, &v.Parent, m.Parent)
	text(c, &v.Status, m.Status)
	number(c, &v.OSThread, m.OSThread)
	flag(c, &v.Explicit, m.Explicit)
	flag(c, &v.Tied, m.Tied)
	flag(c, &v.Final, m.Final)
	codePlace(c, &v.Code, &m.Code)
	list(c, &v.Predecessors, m.Predecessors, eachNumber)
	optional(c, &v.Controls, m.Controls, codeControls)
	optional(c, &v.Tool, m.Tool, codeToolTask)
}

func codeToolTask(c *coder, v, m *ompd.ToolTask) {
	number(c, &v.SchedulingParent, m.SchedulingParent)
	number(c, &v.ExitFrame, m.ExitFrame)
	number(c, &v.EnterFrame, m.EnterFrame)
	number(c, &v.Data, m.Data)
}

func codeControls(c *coder, v, m *ompd.Controls) {
	number(c, &v.Threads, m.Threads)
	flag(c, &v.Dynamic, m.Dynamic)
	text(c, &v.Schedule.Kind, m.Schedule.Kind)
	flag(c, &v.Schedule.Monotonic, m.Schedule.Monotonic)
	number(c, &v.Schedule.Chunk, m.Schedule.Chunk)
	number(c, &v.MaxActiveLevels, m.MaxActiveLevels)
	number(c, &v.ThreadLimit, m.ThreadLimit)
	text(c, &v.Bind, m.Bind)
	number(c, &v.DefaultDevice, m.DefaultDevice)
}

func codeLock(c *coder, v, m *ompd.Lock) {
	number(c, &v.Address, m.Address)
	text(c, &v.Kind, m.Kind)
	text(c, &v.Name, m.Name)
	list(c, &v.Waiters, m.Waiters, eachNumber)
	number(c, &v.Owner, m.Owner)
	flag(c, &v.OwnerInferred, m.OwnerInferred)
}

func codeSetting(c *coder, v, m *ompd.Setting) {
	text(c, &v.Name, m.Name)
	text(c, &v.Value, m.Value)
	flag(c, &v.Inferred, m.Inferred)
}
