package image

import "context"

// Lost is an old name.
//
// Deprecated: use UnsavedError.
func (img *Image) Lost() error { return img.UnsavedError() }

// Forget is an old name.
//
// Deprecated: use DropCache.
func (img *Image) Forget() { img.DropCache() }

// AbandonWith is an old name.
//
// Deprecated: use CancelReadsWith.
func (img *Image) AbandonWith(ctx context.Context) func() { return img.CancelReadsWith(ctx) }

// Problem is an old name.
//
// Deprecated: use OpenError.
func (m *Module) Problem() error { return m.OpenError() }

// IsBare is an old name.
//
// Deprecated: use IsStrippedStaticProgram.
func (m *Module) IsBare() bool { return m.IsStrippedStaticProgram() }

// HoldsLibc is an old name.
//
// Deprecated: use IsStaticProgram.
func (m *Module) HoldsLibc() bool { return m.IsStaticProgram() }

// Kin is an old name.
//
// Deprecated: use Share and Shared.
func (img *Image) Kin() *Image { return img }

// Note is an old name.
//
// Deprecated: use Share.
func Note[T any](img *Image, value *T) { Share(img, value) }

// Noted is an old name.
//
// Deprecated: use Shared.
func Noted[T any](img *Image) *T { return Shared[T](img) }
