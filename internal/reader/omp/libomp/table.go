package libomp

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// The prefixes of the variables in the runtime's table for debuggers.
const (
	offsetPrefix = "ompd_access__"
	sizePrefix   = "ompd_sizeof__"
	maskPrefix   = "ompd_bitfield__"
)

// tableMembers are the members in the runtime's table, in the order of ompd-specific.h.
// Each has a width if that is the same in every build.
func tableMembers() []layout.Declaration {
	return []layout.Declaration{
		{Name: "kmp_base_info_t.th_current_task", Width: 8},
		{Name: "kmp_base_info_t.th_team", Width: 8},
		{Name: "kmp_base_info_t.th_info"},
		{Name: "kmp_base_info_t.ompt_thread_info"},
		{Name: "kmp_base_root_t.r_in_parallel", Width: 4},
		{Name: "kmp_base_team_t.ompt_team_info"},
		{Name: "kmp_base_team_t.ompt_serialized_team_info", Width: 8},
		{Name: "kmp_base_team_t.t_active_level", Width: 4},
		{Name: "kmp_base_team_t.t_implicit_task_taskdata", Width: 8},
		{Name: "kmp_base_team_t.t_master_tid", Width: 4},
		{Name: "kmp_base_team_t.t_nproc", Width: 4},
		{Name: "kmp_base_team_t.t_level", Width: 4},
		{Name: "kmp_base_team_t.t_parent", Width: 8},
		{Name: "kmp_base_team_t.t_pkfn", Width: 8},
		{Name: "kmp_base_team_t.t_threads", Width: 8},
		{Name: "kmp_desc_t.ds"},
		{Name: "kmp_desc_base_t.ds_thread", Width: 8},
		{Name: "kmp_desc_base_t.ds_tid", Width: 4},
		{Name: "kmp_info_t.th"},
		{Name: "kmp_r_sched_t.r_sched_type", Width: 4},
		{Name: "kmp_r_sched_t.chunk", Width: 4},
		{Name: "kmp_root_t.r"},
		{Name: "kmp_internal_control_t.dynamic", Width: 1},
		{Name: "kmp_internal_control_t.max_active_levels", Width: 4},
		{Name: "kmp_internal_control_t.nproc", Width: 4},
		{Name: "kmp_internal_control_t.proc_bind", Width: 4},
		{Name: "kmp_internal_control_t.sched", Width: 8},
		{Name: "kmp_internal_control_t.default_device", Width: 4},
		{Name: "kmp_internal_control_t.thread_limit", Width: 4},
		{Name: "kmp_taskdata_t.ompt_task_info"},
		{Name: "kmp_taskdata_t.td_flags", Width: 4},
		{Name: "kmp_taskdata_t.td_icvs"},
		{Name: "kmp_taskdata_t.td_parent", Width: 8},
		{Name: "kmp_taskdata_t.td_team", Width: 8},
		{Name: "kmp_task_t.routine", Width: 8},
		{Name: "kmp_team_p.t"},
		{Name: "kmp_nested_nthreads_t.used", Width: 4},
		{Name: "kmp_nested_nthreads_t.nth", Width: 8},
		{Name: "kmp_nested_proc_bind_t.used", Width: 4},
		{Name: "kmp_nested_proc_bind_t.bind_types", Width: 8},
		{Name: "ompt_task_info_t.frame"},
		{Name: "ompt_task_info_t.scheduling_parent", Width: 8},
		{Name: "ompt_task_info_t.task_data", Width: 8},
		{Name: "ompt_team_info_t.parallel_data", Width: 8},
		{Name: "ompt_thread_info_t.state", Width: 4},
		{Name: "ompt_thread_info_t.wait_id", Width: 8},
		{Name: "ompt_thread_info_t.thread_data", Width: 8},
		{Name: "ompt_data_t.value", Width: 8},
		{Name: "ompt_data_t.ptr", Width: 8},
		{Name: "ompt_frame_t.exit_frame", Width: 8},
		{Name: "ompt_frame_t.enter_frame", Width: 8},
		{Name: "ompt_lw_taskteam_t.parent", Width: 8},
		{Name: "ompt_lw_taskteam_t.ompt_team_info"},
		{Name: "ompt_lw_taskteam_t.ompt_task_info"},
	}
}

// variableName gives the variable of the table that describes a structure or a member.
func variableName(prefix, field string) string { return prefix + strings.Replace(field, ".", "__", 1) }

// debugVariableNames names the words of the table, then the variables that follow it. One that is not read has "".
func debugVariableNames() []string {
	const structureSizes = 26
	var names []string
	for _, prefix := range []string{offsetPrefix, sizePrefix} {
		for _, member := range tableMembers() {
			names = append(names, variableName(prefix, member.Name))
		}
	}
	for _, bit := range []string{
		"final", "tiedness", "tasktype", "task_serial", "tasking_ser", "team_serial",
		"started", "executing", "complete", "freed", "native",
	} {
		names = append(names, variableName(maskPrefix, "kmp_tasking_flags_t."+bit))
	}
	sizes := make([]string, structureSizes)
	sizes[0] = variableName(sizePrefix, "kmp_info_t")
	sizes[1] = variableName(sizePrefix, "kmp_taskdata_t")
	names = append(names, sizes...)
	return append(names, "ompd_dll_locations", "ompd_state", "ompd_env_block", "ompd_env_block_size")
}

// findDebugVariables gives the address of each variable for debuggers, or nil.
func (r *runtime) findDebugVariables() map[string]target.Address {
	module := r.library.Module
	names := debugVariableNames()
	variables := map[string]target.Address{}
	if file, err := module.File(); err == nil {
		for symbol := range file.WithPrefix("ompd_") {
			variables[symbol.Name] = module.LoadedAddress(symbol.Address)
		}
	}
	if variables[names[0]] != 0 {
		return variables
	}
	start, words := r.readBSS()
	place, found := findTable(words)
	if !found {
		return nil
	}
	for i, name := range names {
		variables[name] = start.Add(int64(place.index(i)) * pointerSize)
	}
	return variables
}

// tablePlace is where the table lies among some words. A compiler emits its variables in order, or in reverse.
type tablePlace struct {
	first int
	// step is 1 or -1.
	step int
}

func (p tablePlace) index(variable int) int { return p.first + p.step*variable }

// findTable knows the table of a stripped build by the sizes of its members, which follow their offsets.
func findTable(words []uint64) (tablePlace, bool) {
	members := tableMembers()
	for _, step := range []int{1, -1} {
		for first := range words {
			if place := (tablePlace{first: first, step: step}); place.hasSizesOf(members, words) {
				return place, true
			}
		}
	}
	return tablePlace{}, false
}

func (p tablePlace) hasSizesOf(members []layout.Declaration, words []uint64) bool {
	if end := p.index(2 * len(members)); end < 0 || end >= len(words) {
		return false
	}
	for i := range members {
		width := uint64(members[i].Width)
		if width != 0 && words[p.index(len(members)+i)] != width {
			return false
		}
	}
	return true
}

// readBSS returns the library's .bss as words.
func (r *runtime) readBSS() (target.Address, []uint64) {
	const maxBytes = 16 << 20
	module := r.library.Module
	file, err := module.File()
	if err != nil {
		return 0, nil
	}
	for _, segment := range slices.Backward(file.WritableSegments(uint64(module.Start))) {
		start := (segment.Vaddr + segment.Filesz) &^ (pointerSize - 1)
		count := min(segment.Vaddr+segment.Memsz-start, maxBytes) / pointerSize
		raw := make([]byte, count*pointerSize)
		if r.ReadMemory(raw, target.Address(start)) == nil {
			words := make([]uint64, count)
			_, _ = binary.Decode(raw, binary.LittleEndian, words)
			return target.Address(start), words
		}
	}
	return 0, nil
}

// publishedEntries returns what the runtime's table says of the declared fields.
func (r *runtime) publishedEntries() map[string]layout.Entry {
	read := func(prefix, field string) uint64 {
		value, _ := r.Word(r.debugVariables[variableName(prefix, field)])
		return value
	}
	entries := map[string]layout.Entry{}
	for _, declared := range declarations() {
		entry := layout.Entry{
			Offset: int64(read(offsetPrefix, declared.Name)),
			Size:   int64(read(sizePrefix, declared.Name)),
			Mask:   read(maskPrefix, declared.Name),
			Source: layout.FromRuntime,
		}
		if entry.Mask != 0 {
			// The flags of a task fill an int.
			entry.Size = intSize
		}
		if entry.Size != 0 {
			entries[declared.Name] = entry
		}
	}
	return entries
}
