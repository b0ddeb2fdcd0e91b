package snapshot

// Format 1 is frozen. The order of these calls is the format, so never add or move one.
// A field that came later stays zero.

import (
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
)

func v1Process(d *v1Decoder, v, model *Process) {
	v1Number(d, &v.Rank, model.Rank)
	v1Number(d, &v.JobSize, model.JobSize)
	v1Text(d, &v.Job, model.Job)
	v1Number(d, &v.PID, model.PID)
	v1Text(d, &v.Host, model.Host)
	v1Text(d, &v.Command, model.Command)
	v1Time(d, &v.Time, model.Time)
	v1Number(d, &v.Paused, model.Paused)
	v1Text(d, &v.State, model.State)
	v1List(d, &v.Problems, model.Problems, v1TextItem)
	v1List(d, &v.Modules, model.Modules, v1Module)
	v1ListIn(d, &d.threads, &v.Threads, model.Threads, v1Thread)
	v1Optional(d, &v.MPI, model.MPI, v1MPI)
	v1Optional(d, &v.OpenMP, model.OpenMP, v1OpenMP)
	v1Optional(d, &v.Crash, model.Crash, v1Crash)
}

func v1Module(d *v1Decoder, v, model *Module) {
	v1Text(d, &v.Path, model.Path)
	v1Number(d, &v.Start, model.Start)
}

func v1Thread(d *v1Decoder, v, model *Thread) {
	v1Number(d, &v.ID, model.ID)
	v1Text(d, &v.Activity, model.Activity)
	v1Number(d, &v.CPUTime, model.CPUTime)
	v1Number(d, &v.Stack, model.Stack)
	v1Flag(d, &v.Helper, model.Helper)
	v1Optional(d, &v.Call, model.Call, v1Call)
	v1Optional(d, &v.Wait, model.Wait, v1Wait)
	v1Number(d, &v.Fingerprint, model.Fingerprint)
	v1Optional(d, &v.Opener, model.Opener, v1Opener)
}

func v1Wait(d *v1Decoder, v, model *Wait) {
	v1Text(d, &v.Kind, model.Kind)
	v1Number(d, &v.Object, model.Object)
	v1Text(d, &v.Name, model.Name)
	v1Number(d, &v.Thread, model.Thread)
}

func v1Opener(d *v1Decoder, v, model *Opener) {
	v1Number(d, &v.Thread, model.Thread)
	v1Number(d, &v.Frames, model.Frames)
}

func v1Stack(d *v1Decoder, v, model *Stack) {
	v1List(d, &v.Frames, model.Frames, v1Frame)
	v1Site(d, &v.Site, &model.Site)
	v1Text(d, &v.Incomplete, model.Incomplete)
}

func v1Site(d *v1Decoder, v, model *Site) {
	v1Text(d, &v.Function, model.Function)
	v1Text(d, &v.File, model.File)
	v1Number(d, &v.Line, model.Line)
}

func v1Frame(d *v1Decoder, v, model *Frame) {
	v1Site(d, &v.Site, &model.Site)
	v1Text(d, &v.Module, model.Module)
	v1Number(d, &v.Offset, model.Offset)
	v1Flag(d, &v.Inlined, model.Inlined)
	v1Flag(d, &v.Application, model.Application)
	v1Flag(d, &v.InMPI, model.InMPI)
	v1Flag(d, &v.InOpenMP, model.InOpenMP)
}

func v1Outcome(d *v1Decoder, v, model *Outcome) {
	v1Text(d, &v.State, model.State)
	v1Text(d, &v.Reason, model.Reason)
}

func v1Crash(d *v1Decoder, v, model *Crash) {
	v1Text(d, &v.Signal, model.Signal)
	v1Number(d, &v.Thread, model.Thread)
	v1Number(d, &v.Frame, model.Frame)
	v1Flag(d, &v.Fault, model.Fault)
	v1Number(d, &v.Address, model.Address)
}

func v1Node(d *v1Decoder, v, model *Node) {
	v1Text(d, &v.Host, model.Host)
	v1Time(d, &v.Time, model.Time)
	v1List(d, &v.Ports, model.Ports, v1Port)
}

func v1Port(d *v1Decoder, v, model *fabric.Port) {
	v1Text(d, &v.Device, model.Device)
	v1Number(d, &v.Number, model.Number)
	v1Text(d, &v.State, model.State)
	v1Text(d, &v.PhysicalState, model.PhysicalState)
	v1Text(d, &v.LinkLayer, model.LinkLayer)
	v1Text(d, &v.Rate, model.Rate)
	v1List(d, &v.Counters, model.Counters, v1Counter)
}

func v1Counter(d *v1Decoder, v, model *fabric.Counter) {
	v1Text(d, &v.Name, model.Name)
	v1Number(d, &v.Value, model.Value)
	v1Text(d, &v.Problem, model.Problem)
	v1Flag(d, &v.Saturated, model.Saturated)
	v1Flag(d, &v.Vendor, model.Vendor)
}

func v1MPI(d *v1Decoder, v, model *MPI) {
	v1MPIInfo(d, &v.Info, &model.Info)
	v1Outcome(d, &v.Outcome, &model.Outcome)
	v1ListIn(d, &d.communicators, &v.Communicators, model.Communicators, v1Communicator)
}

func v1MPIInfo(d *v1Decoder, v, model *mpi.Info) {
	v1Text(d, &v.Implementation, model.Implementation)
	v1Text(d, &v.Version, model.Version)
	v1Text(d, &v.Transport, model.Transport)
	v1Text(d, &v.Phase, model.Phase)
	v1Text(d, &v.ThreadLevel, model.ThreadLevel)
	v1Number(d, &v.Rank, model.Rank)
	v1Number(d, &v.Size, model.Size)
	v1Text(d, &v.Job, model.Job)
	v1Text(d, &v.Host, model.Host)
	v1Number(d, &v.Activity, model.Activity)
}

func v1Communicator(d *v1Decoder, v, model *Communicator) {
	v1Text(d, &v.ID, model.ID)
	v1Text(d, &v.Name, model.Name)
	v1Number(d, &v.Rank, model.Rank)
	v1Number(d, &v.Local, model.Local)
	v1Number(d, &v.Remote, model.Remote)
	v1Number(d, &v.Posted, model.Posted)
	v1Queue(d, &v.Sends, &model.Sends)
	v1Queue(d, &v.Receives, &model.Receives)
	v1Queue(d, &v.Unexpected, &model.Unexpected)
	v1List(d, &v.Channels, model.Channels, v1Channel)
	v1Flag(d, &v.Counted, model.Counted)
	v1List(d, &v.Collectives, model.Collectives, v1Collective)
	v1Optional(d, &v.Window, model.Window, v1Window)
}

func v1Queue(d *v1Decoder, v, model *Queue) {
	v1Optional(d, &v.Outcome, model.Outcome, v1Outcome)
	v1ListIn(d, &d.operations, &v.Items, model.Items, v1Operation)
}

func v1Operation(d *v1Decoder, v, model *mpi.Operation) {
	v1Number(d, &v.Kind, model.Kind)
	v1Number(d, &v.Status, model.Status)
	v1Envelope(d, &v.Envelope, &model.Envelope)
	v1Optional(d, &v.Actual, model.Actual, v1Envelope)
	v1Number(d, &v.Count, model.Count)
	v1Text(d, &v.Datatype, model.Datatype)
	v1Number(d, &v.Buffer, model.Buffer)
	v1Number(d, &v.Mode, model.Mode)
	v1Optional(d, &v.Claim, model.Claim, v1Claim)
	v1Flag(d, &v.Persistent, model.Persistent)
	v1Flag(d, &v.Freed, model.Freed)
	v1Flag(d, &v.Internal, model.Internal)
	v1Flag(d, &v.Chained, model.Chained)
	v1Flag(d, &v.Inferred, model.Inferred)
	v1Number(d, &v.Awaited, model.Awaited)
	v1Number(d, &v.Request, model.Request)
	v1Number(d, &v.SenderRequest, model.SenderRequest)
	v1Number(d, &v.Sequence, model.Sequence)
	v1Number(d, &v.Moved, model.Moved)
}

func v1Envelope(d *v1Decoder, v, model *mpi.Envelope) {
	v1Number(d, &v.Peer, model.Peer)
	v1Number(d, &v.PeerWorld, model.PeerWorld)
	v1Number(d, &v.Tag, model.Tag)
	v1Number(d, &v.Bytes, model.Bytes)
}

func v1Claim(d *v1Decoder, v, model *mpi.Claim) {
	v1Number(d, &v.Count, model.Count)
	v1Number(d, &v.Bytes, model.Bytes)
	v1Text(d, &v.Datatype, model.Datatype)
	v1Number(d, &v.Buffer, model.Buffer)
}

func v1Channel(d *v1Decoder, v, model *mpi.Channel) {
	v1Number(d, &v.Peer, model.Peer)
	v1Number(d, &v.Sent, model.Sent)
	v1Number(d, &v.Received, model.Received)
}

func v1Collective(d *v1Decoder, v, model *mpi.Collective) {
	v1Number(d, &v.Request, model.Request)
	v1Number(d, &v.Instance, model.Instance)
	v1Awaited(d, &v.Awaits, &model.Awaits)
}

func v1Awaited(d *v1Decoder, v, model *mpi.Awaited) {
	v1List(d, &v.Requests, model.Requests, v1NumberItem)
	v1Number(d, &v.Others, model.Others)
	v1Number(d, &v.Freed, model.Freed)
	v1Flag(d, &v.Any, model.Any)
}

func v1Call(d *v1Decoder, v, model *mpi.Call) {
	v1Number(d, &v.Thread, model.Thread)
	v1Text(d, &v.Name, model.Name)
	v1Text(d, &v.Inner, model.Inner)
	v1Text(d, &v.State, model.State)
	v1Awaited(d, &v.Awaits, &model.Awaits)
	v1Flag(d, &v.Idles, model.Idles)
	v1Optional(d, &v.Arguments, model.Arguments, v1Arguments)
}

func v1Arguments(d *v1Decoder, v, model *mpi.Arguments) {
	v1Text(d, &v.Communicator, model.Communicator)
	v1Number(d, &v.Root, model.Root)
	v1Text(d, &v.Lock, model.Lock)
}

func v1Window(d *v1Decoder, v, model *mpi.Window) {
	v1Flag(d, &v.Known, model.Known)
	v1Optional(d, &v.Access, model.Access, v1Group)
	v1Optional(d, &v.Exposure, model.Exposure, v1Group)
	v1Number(d, &v.Completed, model.Completed)
	v1List(d, &v.Locks, model.Locks, v1WindowLock)
}

func v1WindowLock(d *v1Decoder, v, model *mpi.WindowLock) {
	v1Number(d, &v.Target, model.Target)
	v1Text(d, &v.Kind, model.Kind)
}

func v1Group(d *v1Decoder, v, model *mpi.Group) {
	v1List(d, &v.Runs, model.Runs, v1Run)
}

func v1Run(d *v1Decoder, v, model *mpi.Run) {
	v1Number(d, &v.Local, model.Local)
	v1Number(d, &v.Count, model.Count)
	v1Number(d, &v.World, model.World)
	v1Number(d, &v.Stride, model.Stride)
}

func v1OpenMP(d *v1Decoder, v, model *OpenMP) {
	v1OpenMPInfo(d, &v.Info, &model.Info)
	v1Outcome(d, &v.Outcome, &model.Outcome)
	v1List(d, &v.Threads, model.Threads, v1OpenMPThread)
	v1List(d, &v.Regions, model.Regions, v1Region)
	v1List(d, &v.Tasks, model.Tasks, v1Task)
	v1List(d, &v.Locks, model.Locks, v1Lock)
	v1List(d, &v.Settings, model.Settings, v1Setting)
	v1List(d, &v.Environment, model.Environment, v1Setting)
	v1List(d, &v.Defaults, model.Defaults, v1Setting)
}

func v1OpenMPInfo(d *v1Decoder, v, model *ompd.Info) {
	v1Text(d, &v.Implementation, model.Implementation)
	v1Number(d, &v.Version, model.Version)
	v1Flag(d, &v.Started, model.Started)
	v1Flag(d, &v.Debug, model.Debug)
}

func v1OpenMPThread(d *v1Decoder, v, model *ompd.Thread) {
	v1Number(d, &v.OSThread, model.OSThread)
	v1Number(d, &v.Region, model.Region)
	v1Number(d, &v.Number, model.Number)
	v1Number(d, &v.Task, model.Task)
	v1Text(d, &v.State, model.State)
	v1Text(d, &v.Barrier, model.Barrier)
	v1Number(d, &v.Lock, model.Lock)
	v1List(d, &v.Awaits, model.Awaits, v1NumberItem)
	v1Flag(d, &v.Held, model.Held)
	v1Number(d, &v.Progress, model.Progress)
	v1Optional(d, &v.Tool, model.Tool, v1ToolThread)
}

func v1ToolThread(d *v1Decoder, v, model *ompd.ToolThread) {
	v1Text(d, &v.State, model.State)
	v1Number(d, &v.WaitID, model.WaitID)
	v1Number(d, &v.Data, model.Data)
}

func v1Region(d *v1Decoder, v, model *ompd.Region) {
	v1Number(d, &v.ID, model.ID)
	v1Number(d, &v.Address, model.Address)
	v1Number(d, &v.Parent, model.Parent)
	v1Number(d, &v.ParentNumber, model.ParentNumber)
	v1Number(d, &v.Level, model.Level)
	v1Number(d, &v.ActiveLevel, model.ActiveLevel)
	v1List(d, &v.Members, model.Members, v1Member)
	v1Code(d, &v.Code, &model.Code)
	v1Number(d, &v.Frame, model.Frame)
	v1Text(d, &v.Barrier, model.Barrier)
	v1List(d, &v.Missing, model.Missing, v1NumberItem)
	v1Optional(d, &v.Tool, model.Tool, v1ToolRegion)
}

func v1ToolRegion(d *v1Decoder, v, model *ompd.ToolRegion) {
	v1Number(d, &v.Data, model.Data)
	v1Flag(d, &v.Lightweight, model.Lightweight)
}

func v1Member(d *v1Decoder, v, model *ompd.Member) {
	v1Number(d, &v.OSThread, model.OSThread)
	v1Flag(d, &v.Lost, model.Lost)
	v1Number(d, &v.Task, model.Task)
}

func v1Code(d *v1Decoder, v, model *ompd.Code) {
	v1Number(d, &v.Address, model.Address)
	v1Text(d, &v.Function, model.Function)
	v1Text(d, &v.File, model.File)
	v1Number(d, &v.Line, model.Line)
}

func v1Task(d *v1Decoder, v, model *ompd.Task) {
	v1Number(d, &v.ID, model.ID)
	v1Number(d, &v.Address, model.Address)
	v1Number(d, &v.Region, model.Region)
	v1Number(d, &v.Parent, model.Parent)
	v1Text(d, &v.Status, model.Status)
	v1Number(d, &v.OSThread, model.OSThread)
	v1Flag(d, &v.Explicit, model.Explicit)
	v1Flag(d, &v.Tied, model.Tied)
	v1Flag(d, &v.Final, model.Final)
	v1Code(d, &v.Code, &model.Code)
	v1List(d, &v.Predecessors, model.Predecessors, v1NumberItem)
	v1Optional(d, &v.Controls, model.Controls, v1Controls)
	v1Optional(d, &v.Tool, model.Tool, v1ToolTask)
}

func v1ToolTask(d *v1Decoder, v, model *ompd.ToolTask) {
	v1Number(d, &v.SchedulingParent, model.SchedulingParent)
	v1Number(d, &v.ExitFrame, model.ExitFrame)
	v1Number(d, &v.EnterFrame, model.EnterFrame)
	v1Number(d, &v.Data, model.Data)
}

func v1Controls(d *v1Decoder, v, model *ompd.Controls) {
	v1Number(d, &v.Threads, model.Threads)
	v1Flag(d, &v.Dynamic, model.Dynamic)
	v1Text(d, &v.Schedule.Kind, model.Schedule.Kind)
	v1Flag(d, &v.Schedule.Monotonic, model.Schedule.Monotonic)
	v1Number(d, &v.Schedule.Chunk, model.Schedule.Chunk)
	v1Number(d, &v.MaxActiveLevels, model.MaxActiveLevels)
	v1Number(d, &v.ThreadLimit, model.ThreadLimit)
	v1Text(d, &v.Bind, model.Bind)
	v1Number(d, &v.DefaultDevice, model.DefaultDevice)
}

func v1Lock(d *v1Decoder, v, model *ompd.Lock) {
	v1Number(d, &v.Address, model.Address)
	v1Text(d, &v.Kind, model.Kind)
	v1Text(d, &v.Name, model.Name)
	v1List(d, &v.Waiters, model.Waiters, v1NumberItem)
	v1Number(d, &v.Owner, model.Owner)
	v1Flag(d, &v.OwnerInferred, model.OwnerInferred)
}

func v1Setting(d *v1Decoder, v, model *ompd.Setting) {
	v1Text(d, &v.Name, model.Name)
	v1Text(d, &v.Value, model.Value)
	v1Flag(d, &v.Inferred, model.Inferred)
}
