package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type threadsDocument struct {
	jobKeys
	Processes []threadsProcess `json:"processes"`
}

type threadsProcess struct {
	processKeys
	OpenMP *openMPRuntime `json:"openmp"`
	outcomeKeys
	Threads     []openMPThread `json:"threads"`
	Teams       []team         `json:"teams"`
	Tasks       []task         `json:"tasks"`
	Locks       []lock         `json:"locks"`
	Controls    []setting      `json:"controls"`
	Environment []setting      `json:"environment"`
	Defaults    []setting      `json:"defaults"`
	TorchCall   string         `json:"torch_call,omitempty"`
	TorchSite   *siteKeys      `json:"torch_site,omitempty"`
}

type openMPRuntime struct {
	Implementation string `json:"implementation"`
	Version        *int   `json:"version"`
	Started        bool   `json:"started"`
	Debug          bool   `json:"debug"`
}

type openMPThread struct {
	OSThread    *int              `json:"os_tid"`
	Number      *int              `json:"thread_num"`
	TeamSize    *int              `json:"team_size"`
	Level       *int              `json:"level"`
	ActiveLevel *int              `json:"active_level"`
	State       *ompd.State       `json:"state"`
	Doacross    bool              `json:"doacross,omitempty"`
	Team        *ompd.RegionID    `json:"team"`
	Task        *ompd.TaskID      `json:"task"`
	Barrier     *ompd.BarrierKind `json:"barrier"`
	Lock        *string           `json:"lock"`
	Object      *string           `json:"object"`
	Awaits      []ompd.TaskID     `json:"awaited_tasks"`
	Site        *siteKeys         `json:"site"`
	libraryKeys
	Tool *toolThread `json:"ompt"`
}

type toolThread struct {
	State  string  `json:"state"`
	WaitID *string `json:"wait_id"`
	Data   *string `json:"data"`
}

type team struct {
	ID           ompd.RegionID  `json:"id"`
	Parent       *ompd.RegionID `json:"parent"`
	ParentNumber *int           `json:"parent_thread_num"`
	Size         int            `json:"size"`
	Level        int            `json:"level"`
	ActiveLevel  int            `json:"active_level"`
	Serialized   bool           `json:"serialized"`
	siteKeys
	Members []member    `json:"members"`
	Barrier *barrier    `json:"barrier"`
	Tool    *toolRegion `json:"ompt"`
}

type member struct {
	OSThread *int         `json:"os_tid"`
	Lost     bool         `json:"lost"`
	Task     *ompd.TaskID `json:"task"`
}

type barrier struct {
	Kind    ompd.BarrierKind `json:"kind"`
	Missing []int            `json:"missing"`
}

type toolRegion struct {
	Lightweight bool    `json:"lightweight"`
	Data        *string `json:"data"`
}

type task struct {
	ID       ompd.TaskID     `json:"id"`
	Team     ompd.RegionID   `json:"team"`
	Parent   *ompd.TaskID    `json:"parent"`
	Status   ompd.TaskStatus `json:"status"`
	OSThread *int            `json:"os_tid"`
	Explicit bool            `json:"explicit"`
	Tied     bool            `json:"tied"`
	Final    bool            `json:"final"`
	Started  bool            `json:"started"`
	Complete bool            `json:"complete"`
	siteKeys
	Predecessors []ompd.TaskID `json:"held_by"`
	Controls     *controls     `json:"controls"`
	Tool         *toolTask     `json:"ompt"`
}

type controls struct {
	Threads         *int   `json:"nthreads"`
	Dynamic         bool   `json:"dynamic"`
	Schedule        string `json:"schedule"`
	MaxActiveLevels int    `json:"max_active_levels"`
	ThreadLimit     int    `json:"thread_limit"`
	Bind            string `json:"bind"`
	DefaultDevice   int    `json:"default_device"`
}

type toolTask struct {
	SchedulingParent *ompd.TaskID `json:"scheduling_parent"`
	ExitFrame        *string      `json:"exit_frame"`
	EnterFrame       *string      `json:"enter_frame"`
	Data             *string      `json:"data"`
}

type lock struct {
	Address       *string       `json:"address"`
	Kind          ompd.LockKind `json:"kind"`
	Name          *string       `json:"name"`
	Waiters       []int         `json:"waiters"`
	Owner         *int          `json:"owner"`
	OwnerInferred bool          `json:"owner_inferred"`
}

type setting struct {
	Name     string `json:"name"`
	Value    string `json:"value"`
	Inferred bool   `json:"inferred"`
}

// Threads prints the OpenMP state of every process.
func Threads(w io.Writer, s *snapshot.Snapshot, o view.Options) error {
	s = s.United()
	document := threadsDocument{jobKeys: newJobKeys(s), Processes: []threadsProcess{}}
	for _, process := range o.Listed(s) {
		document.Processes = append(document.Processes, newThreadsProcess(s, process))
	}
	return Write(w, document)
}

func newThreadsProcess(s *snapshot.Snapshot, process *snapshot.Process) threadsProcess {
	// A process without a runtime has every list, empty.
	state := &snapshot.OpenMP{}
	var runtime *openMPRuntime
	if process.OpenMP != nil {
		state = process.OpenMP
		runtime = newOpenMPRuntime(state.Info)
	}
	sites := view.ThreadSites(s, process)
	threads := convertAll(state.Threads, func(thread *ompd.Thread) openMPThread {
		return newOpenMPThread(state, thread, sites[thread.OSThread])
	})
	object := threadsProcess{
		processKeys: newProcessKeys(process),
		OpenMP:      runtime,
		outcomeKeys: newOutcomeKeys(view.OpenMPOutcome(process)),
		Threads:     threads,
		Teams:       convertAll(state.Regions, newTeam),
		Tasks:       convertAll(state.Tasks, newTask),
		Locks:       convertAll(state.Locks, newLock),
		Controls:    convertAll(state.Settings, newSetting),
		Environment: convertAll(state.Environment, newSetting),
		Defaults:    convertAll(state.Defaults, newSetting),
	}
	if thread := view.DistributedCall(process); thread != nil {
		object.TorchCall = thread.Distributed.Name
		object.TorchSite = orNull(newSiteKeys(sites[thread.ID].Site))
	}
	return object
}

func newOpenMPRuntime(info ompd.Info) *openMPRuntime {
	return &openMPRuntime{
		Implementation: info.Implementation,
		Version:        orNull(info.Version),
		Started:        info.Started,
		Debug:          info.Debug,
	}
}

func newOpenMPThread(state *snapshot.OpenMP, thread *ompd.Thread, line snapshot.UserLine) openMPThread {
	object := openMPThread{
		OSThread:    orNull(thread.OSThread),
		State:       orNull(thread.State),
		Doacross:    thread.Doacross,
		Team:        orNull(thread.Region),
		Task:        orNull(thread.Task),
		Barrier:     orNull(thread.Barrier),
		Lock:        hexOrNull(thread.Lock),
		Awaits:      orEmpty(thread.Awaits),
		Site:        orNull(newSiteKeys(line.Site)),
		libraryKeys: newLibraryKeys(line.Call),
	}
	if region := state.Region(thread.Region); region != nil {
		object.Number = &thread.Number
		object.TeamSize = new(len(region.Members))
		object.Level = &region.Level
		object.ActiveLevel = &region.ActiveLevel
	}
	if awaited := state.Lock(thread); awaited != nil {
		object.Object = orNull(awaited.Name)
	}
	if tool := thread.Tool; tool != nil {
		object.Tool = &toolThread{State: tool.State, WaitID: hexOrNull(tool.WaitID), Data: hexOrNull(tool.Data)}
	}
	return object
}

func newTeam(region *ompd.Region) team {
	object := team{
		ID:          region.ID,
		Parent:      orNull(region.Parent),
		Size:        len(region.Members),
		Level:       region.Level,
		ActiveLevel: region.ActiveLevel,
		Serialized:  region.Serialized(),
		siteKeys:    newSiteKeys(view.CodeSite(region.Code)),
		Members:     convertAll(region.Members, newMember),
	}
	if region.Parent != 0 {
		object.ParentNumber = &region.ParentNumber
	}
	if region.Barrier != "" {
		object.Barrier = &barrier{Kind: region.Barrier, Missing: orEmpty(region.Missing)}
	}
	if tool := region.Tool; tool != nil {
		object.Tool = &toolRegion{Lightweight: tool.Lightweight, Data: hexOrNull(tool.Data)}
	}
	return object
}

func newMember(m *ompd.Member) member {
	return member{OSThread: orNull(m.OSThread), Lost: m.Lost, Task: orNull(m.Task)}
}

func newTask(t *ompd.Task) task {
	object := task{
		ID:           t.ID,
		Team:         t.Region,
		Parent:       orNull(t.Parent),
		Status:       t.Status,
		OSThread:     orNull(t.OSThread),
		Explicit:     t.Explicit,
		Tied:         t.Tied,
		Final:        t.Final,
		Started:      t.Started(),
		Complete:     t.Status == ompd.Complete,
		siteKeys:     newSiteKeys(view.CodeSite(t.Code)),
		Predecessors: orEmpty(t.Predecessors),
	}
	if t.Controls != nil {
		object.Controls = newControls(t.Controls)
	}
	if tool := t.Tool; tool != nil {
		object.Tool = &toolTask{
			SchedulingParent: orNull(tool.SchedulingParent),
			ExitFrame:        hexOrNull(tool.ExitFrame),
			EnterFrame:       hexOrNull(tool.EnterFrame),
			Data:             hexOrNull(tool.Data),
		}
	}
	return object
}

func newControls(c *ompd.Controls) *controls {
	return &controls{
		Threads:         orNull(c.Threads),
		Dynamic:         c.Dynamic,
		Schedule:        c.Schedule.String(),
		MaxActiveLevels: c.MaxActiveLevels,
		ThreadLimit:     c.ThreadLimit,
		Bind:            c.Bind,
		DefaultDevice:   c.DefaultDevice,
	}
}

func newLock(l *ompd.Lock) lock {
	return lock{
		Address:       hexOrNull(l.Address),
		Kind:          l.Kind,
		Name:          orNull(l.Name),
		Waiters:       orEmpty(l.Waiters),
		Owner:         orNull(l.Owner),
		OwnerInferred: l.OwnerInferred,
	}
}

func newSetting(s *ompd.Setting) setting {
	return setting{Name: s.Name, Value: s.Value, Inferred: s.Inferred}
}
