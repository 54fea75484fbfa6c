package json

import "slices"

// spot is an array or object of a document, with what passing it has shown.
type spot struct {
	parent *spot
	// name is a member's. index is an element's, and otherwise -1.
	name         string
	index, depth int
	isArray      bool
	bytes        int64
	// count is that of the elements or members.
	count int

	members nameList
	// facts says that a member holds data of the object's own, and innerFacts that an object among them does.
	facts, innerFacts bool
	// identified says that one of those facts is an id or a name.
	identified bool
	// dimension is Google Sheets' majorDimension.
	dimension string
	// alike counts the members that are shaped as the first one with that shape, which is model.
	alike int
	model *spot

	// objects and arrays count the elements of each kind, and width is that of the widest of the first arrays.
	objects, arrays, width int
	// paged says that those arrays hold nothing but objects.
	paged bool
	// labels has a name for each element of a list that may name columns.
	labels []string
	// renumbered is set for a list called index that does more than count from 0.
	renumbered bool
	// header and rowLabels are the lists that name this one's columns and rows. They are marked as describing.
	header, rowLabels *spot
	describing        bool
}

func (s *spot) child(name string, index int, opener byte) *spot {
	return &spot{parent: s, name: name, index: index, depth: s.depth + 1, isArray: opener == '['}
}

// path returns the record path that selects the spot.
func (s *spot) path() *path {
	switch {
	case s.parent == nil:
		return &path{text: "$"}
	case s.index >= 0:
		return s.parent.path().with(step{kind: byIndex, index: s.index})
	}
	return s.parent.path().with(step{name: s.name})
}

// lineage reports whether the test holds for the spot or for any around it.
func (s *spot) lineage(test func(*spot) bool) bool {
	return s != nil && (test(s) || s.parent.lineage(test))
}

func (s *spot) encloses(inner *spot) bool {
	return inner.parent.lineage(func(outer *spot) bool { return outer == s })
}

// around returns the nearest spot that encloses both.
func (s *spot) around(other *spot) *spot {
	for !s.encloses(other) && s.parent != nil {
		s = s.parent
	}
	return s
}

func filter(spots []*spot, keep func(*spot) bool) []*spot {
	return slices.DeleteFunc(slices.Clone(spots), func(s *spot) bool { return !keep(s) })
}

func (s *spot) isNamedTable() bool { return s.header != nil && s.objects == 0 }

func (s *spot) isAside() bool {
	return s.lineage(func(at *spot) bool { return hasWord(at.name, asideWords) })
}

// mayBeEmptyPage reports whether an empty list is called as records are, or lies in a member that is.
func (s *spot) mayBeEmptyPage() bool {
	return wrapperNames[squeezed(s.name)] || s.depth == 2 && wrapperNames[squeezed(s.parent.name)]
}

// inElement reports whether the spot lies in an element of a list, and inOneOfMany whether that list has others.
func (s *spot) inElement() bool { return s.lineage(func(at *spot) bool { return at.index >= 0 }) }

func (s *spot) inOneOfMany() bool {
	return s.lineage(func(at *spot) bool { return at.index >= 0 && at.parent.count > 1 })
}

func (s *spot) isIdentified() bool { return s.lineage(func(at *spot) bool { return at.identified }) }

// isTop reports whether the spot is an array of objects among the members of the root.
func (s *spot) isTop() bool { return s.depth == 1 && s.index < 0 && s.objects > 0 }

// holdsColumns reports whether the list's elements are a sheet's columns, and not its rows.
func (s *spot) holdsColumns() bool { return s.parent.dimension == `"COLUMNS"` }

// absorb notes what an array or object among its members says of an object.
func (s *spot) absorb(inner *spot) {
	if inner.isArray && inner.objects+inner.arrays > 0 || inner.count == 0 {
		return
	}
	isData := inner.facts || inner.innerFacts || inner.isArray && inner.labels == nil && inner.name != "index"
	s.innerFacts = s.innerFacts || isData && !isBookkeeping(inner.name)
	switch {
	case s.model != nil && s.model.isShapedAs(inner):
		s.alike++
	case s.alike < 2:
		s.model, s.alike = inner, 1
	}
}

func (s *spot) isShapedAs(other *spot) bool {
	return s.isArray == other.isArray && s.count == other.count && slices.Equal(s.members.names, other.members.names)
}

// holdsTableOfMembers matches lists of one length side by side, and objects
// of one shape under keys that are data, or with keys that are.
func (s *spot) holdsTableOfMembers() bool {
	if s.alike < 2 || s.model.isArray {
		return s.alike > 1 && s.model.count > 1
	}
	return s.alike == s.count && (s.count > 4 || s.hasNumberedKeys() || s.model.hasNumberedKeys())
}

func (s *spot) hasNumberedKeys() bool {
	return !slices.ContainsFunc(s.members.names, func(name string) bool { return name == "" || !isDigit(name[0]) })
}
