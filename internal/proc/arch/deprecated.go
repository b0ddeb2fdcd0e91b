package arch

// CalleeSaved reports whether a call on x86-64 preserves the register.
//
// Deprecated: use stack.Frame.CalleeSaved.
func (r Register) CalleeSaved() bool { return r == 3 || r == 6 || r >= 12 }
