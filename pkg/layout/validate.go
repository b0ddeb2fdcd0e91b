package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// maxStructure is far above the size of any runtime's structure.
const maxStructure = 1 << 20

// Validate checks what can be known without a target: every required entry is
// there, and members have their declared width, fit their structure and do not
// overlap.
func (t Table) Validate(declarations []Declaration) error {
	membersByType := map[string][]string{}
	for _, d := range declarations {
		_, present := t.Entries[d.Name]
		if !present && !d.Optional {
			return fmt.Errorf("%s is not known", d.Name)
		}
		if !present || d.Kind == Constant {
			continue
		}
		if err := t.checkPlace(d); err != nil {
			return err
		}
		if d.Kind == Member {
			typeName, _ := d.Split()
			membersByType[typeName] = append(membersByType[typeName], d.Name)
		}
	}
	for _, typeName := range slices.Sorted(maps.Keys(membersByType)) {
		if err := t.checkOverlap(membersByType[typeName]); err != nil {
			return err
		}
	}
	return nil
}

// checkPlace tests the offset and size of one structure or member.
func (t Table) checkPlace(d Declaration) error {
	entry := t.Entries[d.Name]
	possibleOffset := 0 <= entry.Offset && entry.Offset <= maxStructure
	possibleSize := 0 < entry.Size && entry.Size <= maxStructure
	if !possibleOffset || !possibleSize {
		return fmt.Errorf("%s has an impossible offset (%d) or size (%d)", d.Name, entry.Offset, entry.Size)
	}
	if d.Width != 0 && (entry.Size != d.Width || entry.Offset%d.Width != 0) {
		return fmt.Errorf("%s is %d bytes at offset %d, but must be %d bytes and aligned",
			d.Name, entry.Size, entry.Offset, d.Width)
	}
	typeName, _ := d.Split()
	if whole, ok := t.Entries[typeName]; ok && entry.Offset+entry.Size > whole.Size {
		return fmt.Errorf("%s at offset %d lies outside its structure of %d bytes", d.Name, entry.Offset, whole.Size)
	}
	return nil
}

func (t Table) checkOverlap(members []string) error {
	slices.SortStableFunc(members, func(a, b string) int {
		return cmp.Compare(t.Entries[a].Offset, t.Entries[b].Offset)
	})
	for i := 1; i < len(members); i++ {
		before, after := t.Entries[members[i-1]], t.Entries[members[i]]
		if before.Offset+before.Size > after.Offset {
			return fmt.Errorf("%s overlaps %s", members[i-1], members[i])
		}
	}
	return nil
}
