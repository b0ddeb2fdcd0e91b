package libomp

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// tableMembers are the members in the runtime's table for debuggers, in its
// order, each with the size that it has in every build, or 0.
func tableMembers() []layout.Declaration {
	var members []layout.Declaration
	add := func(typeName, names string, widths ...int64) {
		for i, name := range strings.Fields(names) {
			members = append(members, layout.Declaration{Name: typeName + "." + name, Width: widths[i]})
		}
	}
	add("kmp_base_info_t", "th_current_task th_team th_info ompt_thread_info", 8, 8, 0, 0)
	add("kmp_base_root_t", "r_in_parallel", 4)
	add("kmp_base_team_t", "ompt_team_info ompt_serialized_team_info t_active_level t_implicit_task_taskdata t_master_tid t_nproc t_level t_parent t_pkfn t_threads",
		0, 8, 4, 8, 4, 4, 4, 8, 8, 8)
	add("kmp_desc_t", "ds", 0)
	add("kmp_desc_base_t", "ds_thread ds_tid", 8, 4)
	add("kmp_info_t", "th", 0)
	add("kmp_r_sched_t", "r_sched_type chunk", 4, 4)
	add("kmp_root_t", "r", 0)
	add("kmp_internal_control_t", "dynamic max_active_levels nproc proc_bind sched default_device thread_limit", 1, 4, 4, 4, 8, 4, 4)
	add("kmp_taskdata_t", "ompt_task_info td_flags td_icvs td_parent td_team", 0, 4, 0, 8, 8)
	add("kmp_task_t", "routine", 8)
	add("kmp_team_p", "t", 0)
	add("kmp_nested_nthreads_t", "used nth", 4, 8)
	add("kmp_nested_proc_bind_t", "used bind_types", 4, 8)
	add("ompt_task_info_t", "frame scheduling_parent task_data", 0, 8, 8)
	add("ompt_team_info_t", "parallel_data", 8)
	add("ompt_thread_info_t", "state wait_id thread_data", 4, 8, 8)
	add("ompt_data_t", "value ptr", 8, 8)
	add("ompt_frame_t", "exit_frame enter_frame", 8, 8)
	add("ompt_lw_taskteam_t", "parent ompt_team_info ompt_task_info", 8, 0, 0)
	return members
}

const (
	tableBits = "final tiedness tasktype task_serial tasking_ser team_serial started executing complete freed native"
	// tableSizes are the first of the sizes, of which there are tableSizeCount.
	tableSizes     = "kmp_info_t kmp_taskdata_t"
	tableSizeCount = 26
)

// tableSymbols names the words of the table, then the variables that follow it.
func tableSymbols() []string {
	var names []string
	for _, prefix := range []string{"ompd_access__", "ompd_sizeof__"} {
		for _, member := range tableMembers() {
			names = append(names, prefix+strings.Replace(member.Name, ".", "__", 1))
		}
	}
	for bit := range strings.FieldsSeq(tableBits) {
		names = append(names, "ompd_bitfield__kmp_tasking_flags_t__"+bit)
	}
	sizes := make([]string, tableSizeCount)
	for i, typeName := range strings.Fields(tableSizes) {
		sizes[i] = "ompd_sizeof__" + typeName
	}
	return append(append(names, sizes...), "ompd_dll_locations", "ompd_state", "ompd_env_block", "ompd_env_block_size")
}

// findTable gives the address of each of the table's variables, or nil.
func (r *runtime) findTable() map[string]target.Address {
	names, table := tableSymbols(), map[string]target.Address{}
	if file, err := r.module.File(); err == nil {
		for symbol := range file.WithPrefix("ompd_") {
			table[symbol.Name] = r.module.LoadedAddress(symbol.Address)
		}
	}
	if table[names[0]] != 0 {
		return table
	}
	// A compiler emits the variables in their order, or in its reverse.
	members := tableMembers()
	start, words := r.zeroedData()
	for _, step := range []int{1, -1} {
		for first := range words {
			at := func(i int) int { return first + step*i }
			if last := at(2 * len(members)); last < 0 || last >= len(words) {
				continue
			}
			i := 0
			for i < len(members) && (members[i].Width == 0 || words[at(len(members)+i)] == uint64(members[i].Width)) {
				i++
			}
			if i == len(members) {
				for i, name := range names {
					table[name] = start.Add(int64(word * at(i)))
				}
				return table
			}
		}
	}
	return nil
}

// zeroedData returns the library's .bss as words.
func (r *runtime) zeroedData() (target.Address, []uint64) {
	file, err := r.module.File()
	if err != nil {
		return 0, nil
	}
	const largest = 16 << 20
	for _, segment := range slices.Backward(file.WritableSegments(uint64(r.module.Start))) {
		start := (segment.Vaddr + segment.Filesz) &^ (word - 1)
		raw := make([]byte, min(segment.Vaddr+segment.Memsz-start, largest)&^(word-1))
		words := make([]uint64, len(raw)/word)
		if r.ReadMemory(raw, target.Address(start)) == nil {
			_, _ = binary.Decode(raw, binary.LittleEndian, words)
			return target.Address(start), words
		}
	}
	return 0, nil
}

// tableEntries returns what the table says of the declared fields.
func (r *runtime) tableEntries() map[string]layout.Entry {
	read := func(name string) int64 {
		value, _ := r.Word(r.table[name])
		return int64(value)
	}
	entries := map[string]layout.Entry{}
	for _, declared := range declarations() {
		suffix := strings.Replace(declared.Name, ".", "__", 1)
		entry := layout.Entry{Offset: read("ompd_access__" + suffix), Size: read("ompd_sizeof__" + suffix), Source: layout.FromRuntime}
		if entry.Mask = uint64(read("ompd_bitfield__" + suffix)); entry.Mask != 0 {
			entry.Size = 4
		}
		if entry.Size != 0 {
			entries[declared.Name] = entry
		}
	}
	return entries
}
