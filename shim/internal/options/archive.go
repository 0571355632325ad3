package options

import "tethermux/internal/shared/archive"

// Archive saves or loads a store, and those that it inherits from.
func (s *Store) Archive(a *archive.Archive) {
	archive.Pointer(a, &s.parent, (*Store).Archive)
	archive.Int(a, &s.global)
	archive.Map(a, &s.values, func(name *string, v *value) {
		a.String(name, &v.text)
		archive.Slice(a, &v.items, func(item *Item) {
			archive.Int(a, &item.Index)
			archive.Int(a, &item.SetBy)
			a.String(&item.Value, &item.shown)
		})
	})
}
