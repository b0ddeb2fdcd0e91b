package render

import (
	"io"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

type threadsJSON struct {
	jobJSON
	Processes []threadsProcessJSON `json:"processes"`
}

type threadsProcessJSON struct {
	processJSON
	OpenMP *runtimeJSON `json:"openmp"`
	outcomeJSON
	Threads     []threadJSON  `json:"threads"`
	Teams       []teamJSON    `json:"teams"`
	Tasks       []taskJSON    `json:"tasks"`
	Locks       []lockJSON    `json:"locks"`
	Controls    []settingJSON `json:"controls"`
	Environment []settingJSON `json:"environment"`
	Defaults    []settingJSON `json:"defaults"`
}

type runtimeJSON struct {
	Implementation string `json:"implementation"`
	Version        *int   `json:"version"`
	Started        bool   `json:"started"`
	Debug          bool   `json:"debug"`
}

type threadJSON struct {
	OSThread    *int              `json:"os_tid"`
	Number      *int              `json:"thread_num"`
	TeamSize    *int              `json:"team_size"`
	Level       *int              `json:"level"`
	ActiveLevel *int              `json:"active_level"`
	State       *ompd.State       `json:"state"`
	Team        *ompd.RegionID    `json:"team"`
	Task        *ompd.TaskID      `json:"task"`
	Barrier     *ompd.BarrierKind `json:"barrier"`
	Lock        *string           `json:"lock"`
	Object      *string           `json:"object"`
	Awaits      []ompd.TaskID     `json:"awaited_tasks"`
	Site        *siteJSON         `json:"site"`
	Tool        *toolThreadJSON   `json:"ompt"`
}

type toolThreadJSON struct {
	State  string  `json:"state"`
	WaitID *string `json:"wait_id"`
	Data   *string `json:"data"`
}

type teamJSON struct {
	ID           ompd.RegionID  `json:"id"`
	Parent       *ompd.RegionID `json:"parent"`
	ParentNumber *int           `json:"parent_thread_num"`
	Size         int            `json:"size"`
	Level        int            `json:"level"`
	ActiveLevel  int            `json:"active_level"`
	Serialized   bool           `json:"serialized"`
	siteJSON
	Members []memberJSON    `json:"members"`
	Barrier *barrierJSON    `json:"barrier"`
	Tool    *toolRegionJSON `json:"ompt"`
}

type memberJSON struct {
	OSThread *int         `json:"os_tid"`
	Lost     bool         `json:"lost"`
	Task     *ompd.TaskID `json:"task"`
}

type barrierJSON struct {
	Kind    ompd.BarrierKind `json:"kind"`
	Missing []int            `json:"missing"`
}

type toolRegionJSON struct {
	Lightweight bool    `json:"lightweight"`
	Data        *string `json:"data"`
}

type taskJSON struct {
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
	siteJSON
	Predecessors []ompd.TaskID `json:"held_by"`
	Controls     *controlsJSON `json:"controls"`
	Tool         *toolTaskJSON `json:"ompt"`
}

type controlsJSON struct {
	Threads         *int   `json:"nthreads"`
	Dynamic         bool   `json:"dynamic"`
	Schedule        string `json:"schedule"`
	MaxActiveLevels int    `json:"max_active_levels"`
	ThreadLimit     int    `json:"thread_limit"`
	Bind            string `json:"bind"`
	DefaultDevice   int    `json:"default_device"`
}

type toolTaskJSON struct {
	SchedulingParent *ompd.TaskID `json:"scheduling_parent"`
	ExitFrame        *string      `json:"exit_frame"`
	EnterFrame       *string      `json:"enter_frame"`
	Data             *string      `json:"data"`
}

type lockJSON struct {
	Address       *string       `json:"address"`
	Kind          ompd.LockKind `json:"kind"`
	Name          *string       `json:"name"`
	Waiters       []int         `json:"waiters"`
	Owner         *int          `json:"owner"`
	OwnerInferred bool          `json:"owner_inferred"`
}

type settingJSON struct {
	Name     string `json:"name"`
	Value    string `json:"value"`
	Inferred bool   `json:"inferred"`
}

// hexOrNull makes 0 JSON's null.
func hexOrNull[T ~uint64](number T) *string {
	if number == 0 {
		return nil
	}
	return new(target.Address(number).String())
}

func mapped[From, To any](items []From, convert func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = convert(&items[i])
	}
	return converted
}

// openMPOutcome says whether a process's OpenMP threads are all known.
func openMPOutcome(p *snapshot.Process) snapshot.Outcome {
	switch {
	case p.OpenMP != nil:
		return p.OpenMP.Outcome
	case p.State == snapshot.Exited:
		return snapshot.Outcome{State: snapshot.NotReadable, Reason: "the process has exited"}
	}
	return snapshot.Outcome{State: snapshot.Unsupported, Reason: "no OpenMP runtime was found in the process"}
}

// sites gives the application's place in each thread.
func sites(s *snapshot.Snapshot, p *snapshot.Process) map[int]snapshot.Site {
	byThread := make(map[int]snapshot.Site, len(p.Threads))
	for _, thread := range p.Threads {
		byThread[thread.ID] = s.Stacks[thread.Stack].Site
	}
	return byThread
}

// ThreadsJSON prints the state of OpenMP for a program.
func ThreadsJSON(w io.Writer, s *snapshot.Snapshot, o Options) error {
	document := threadsJSON{newJobJSON(s), []threadsProcessJSON{}}
	for _, p := range o.listed(s) {
		entry, state := threadsProcessJSON{processJSON: newProcessJSON(p), outcomeJSON: newOutcomeJSON(openMPOutcome(p))}, &snapshot.OpenMP{}
		if p.OpenMP != nil {
			state = p.OpenMP
			entry.OpenMP = &runtimeJSON{state.Info.Implementation, orNull(state.Info.Version), state.Info.Started, state.Info.Debug}
		}
		places, setting := sites(s, p), func(s *ompd.Setting) settingJSON { return settingJSON(*s) }
		entry.Threads = mapped(state.Threads, func(t *ompd.Thread) threadJSON { return newThreadJSON(state, t, places[t.OSThread]) })
		entry.Teams, entry.Tasks = mapped(state.Regions, newTeamJSON), mapped(state.Tasks, newTaskJSON)
		entry.Controls, entry.Environment, entry.Defaults = mapped(state.Settings, setting), mapped(state.Environment, setting), mapped(state.Defaults, setting)
		entry.Locks = mapped(state.Locks, func(l *ompd.Lock) lockJSON {
			return lockJSON{hexOrNull(l.Address), l.Kind, orNull(l.Name), list(l.Waiters), orNull(l.Owner), l.OwnerInferred}
		})
		document.Processes = append(document.Processes, entry)
	}
	return JSON(w, document)
}

func newThreadJSON(state *snapshot.OpenMP, t *ompd.Thread, site snapshot.Site) threadJSON {
	entry := threadJSON{
		OSThread: orNull(t.OSThread), State: orNull(t.State), Team: orNull(t.Region), Task: orNull(t.Task), Barrier: orNull(t.Barrier),
		Lock: hexOrNull(t.Lock), Awaits: list(t.Awaits), Site: orNull(newSiteJSON(site)),
	}
	if region := state.Region(t.Region); region != nil {
		entry.Number, entry.TeamSize, entry.Level, entry.ActiveLevel = &t.Number, new(len(region.Members)), &region.Level, &region.ActiveLevel
	}
	if lock := state.Lock(t); lock != nil {
		entry.Object = orNull(lock.Name)
	}
	if t.Tool != nil {
		entry.Tool = &toolThreadJSON{t.Tool.State, hexOrNull(t.Tool.WaitID), hexOrNull(t.Tool.Data)}
	}
	return entry
}

func codeSite(code ompd.Code) snapshot.Site {
	return snapshot.Site{Function: code.Function, File: code.File, Line: code.Line}
}

func newTeamJSON(r *ompd.Region) teamJSON {
	entry := teamJSON{
		ID: r.ID, Parent: orNull(r.Parent), Size: len(r.Members), Level: r.Level, ActiveLevel: r.ActiveLevel, Serialized: r.Serialized(),
		siteJSON: newSiteJSON(codeSite(r.Code)),
		Members:  mapped(r.Members, func(m *ompd.Member) memberJSON { return memberJSON{orNull(m.OSThread), m.Lost, orNull(m.Task)} }),
	}
	if r.Parent != 0 {
		entry.ParentNumber = &r.ParentNumber
	}
	if r.Barrier != "" {
		entry.Barrier = &barrierJSON{r.Barrier, list(r.Missing)}
	}
	if r.Tool != nil {
		entry.Tool = &toolRegionJSON{r.Tool.Lightweight, hexOrNull(r.Tool.Data)}
	}
	return entry
}

func newTaskJSON(t *ompd.Task) taskJSON {
	entry := taskJSON{
		ID: t.ID, Team: t.Region, Parent: orNull(t.Parent), Status: t.Status, OSThread: orNull(t.OSThread), Explicit: t.Explicit, Tied: t.Tied, Final: t.Final,
		Started: t.Started(), Complete: t.Status == ompd.Complete, siteJSON: newSiteJSON(codeSite(t.Code)), Predecessors: list(t.Predecessors),
	}
	if c := t.Controls; c != nil {
		entry.Controls = &controlsJSON{orNull(c.Threads), c.Dynamic, c.Schedule.String(), c.MaxActiveLevels, c.ThreadLimit, c.Bind, c.DefaultDevice}
	}
	if t.Tool != nil {
		entry.Tool = &toolTaskJSON{orNull(t.Tool.SchedulingParent), hexOrNull(t.Tool.ExitFrame), hexOrNull(t.Tool.EnterFrame), hexOrNull(t.Tool.Data)}
	}
	return entry
}
