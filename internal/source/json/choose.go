package json

import "slices"

// choose returns the list that holds the document's records. It is the root for
// an array that is read as it stands, and for an object that is one row.
//
// An array of objects among the root's members is taken as it is. Any other list must be the only
// likely one, and lie in a mere envelope. Where that is in doubt, the notes offer each path.
func (o *outline) choose() (*spot, error) {
	tops := filter(o.candidates(), (*spot).isTop)
	if deep := o.deepList(tops); deep != nil && !o.file.Shallow {
		return deep, nil
	}
	if empty := o.emptyList(); empty != nil && !o.file.Shallow {
		return empty, nil
	}
	tooLong := func(s *spot) bool { return s.bytes > int64(o.file.Limits.FieldBytes) }
	switch offered := o.offered(o.root); {
	case len(tops) > 1:
		return nil, o.ambiguity(tops)
	case len(tops) == 1:
		return tops[0], nil
	case !o.root.isArray && slices.ContainsFunc(offered, tooLong):
		return nil, o.tooLongForOneRow(offered)
	}
	return o.root, nil
}

// deepList returns the one list, other than the root's arrays of objects, that plainly holds the records, or nil.
func (o *outline) deepList(tops []*spot) *spot {
	all := o.candidates()
	if r := o.root; r.isArray && r.count == 2 && r.objects == 1 { // a page's details, and then its records
		if second := filter(all, func(s *spot) bool { return s.depth == 1 && s.index == 1 }); len(second) > 0 {
			return second[0]
		}
	}
	likely := filter(all, func(s *spot) bool { return !s.isTop() && !s.isAside() && (!s.inElement() || s.isWrapped()) })
	innermost := filter(likely, func(s *spot) bool { return !slices.ContainsFunc(likely, s.encloses) })
	if len(innermost) != 1 || o.crowded || !innermost[0].isWrapped() {
		return nil
	}
	if deep := innermost[0]; !slices.ContainsFunc(tops, deep.yieldsTo) {
		return deep
	}
	return nil
}

// emptyList returns the list of a page that has no records, or nil. As one row, such a page would pass for data.
func (o *outline) emptyList() *spot {
	isData := func(s *spot) bool { return !s.isAside() && !s.describing }
	lists := filter(o.lists, isData)
	if len(lists) != 1 || lists[0].count > 0 || o.crowded || o.root.isArray || o.root.facts || o.root.innerFacts {
		return nil
	}
	return lists[0]
}

// yieldsTo reports whether an array of objects in the root is at least as likely to hold the records.
func (s *spot) yieldsTo(top *spot) bool {
	isAboutIt := top.isAside() && (top.bytes < s.bytes || top.name == "errors")
	isRootsTable := s.isNamedTable() && s.depth == 1
	return !top.encloses(s) && !isAboutIt && !isRootsTable
}

// candidates returns the lists that may hold the records.
func (o *outline) candidates() []*spot {
	return filter(o.lists, func(s *spot) bool {
		hasRecords := s.objects+s.arrays > 0 || s.isNamedTable()
		return hasRecords && s.parent != nil && !s.describing && s.name != "coordinates"
	})
}

// isWrapped reports whether what surrounds a list is a mere envelope, and not a record that happens to hold it.
func (s *spot) isWrapped() bool {
	around := s.parent
	hasFacts := func(at *spot) bool { return at.facts || at.innerFacts }
	switch {
	case s.inOneOfMany():
		return false
	case s.header != nil: // what stands beside the names and the rows describes the table
		around, hasFacts = s.around(s.header).parent, func(at *spot) bool { return at.facts }
	case s.objects == 0 && (s.paged || !wrapperNames[squeezed(s.name)] || s.holdsColumns()):
		return false
	case s.inElement():
		return s.objects == 0 && !around.lineage(hasFacts)
	}
	ownName := func(at *spot) bool { return at.depth > 0 && at.index < 0 && !wrapperNames[squeezed(at.name)] }
	return !around.lineage(hasFacts) || !s.lineage(ownName) && !around.isIdentified()
}

// offered returns the other lists that the user may have meant.
func (o *outline) offered(chosen *spot) []*spot {
	isOneRow := chosen == o.root && !chosen.isArray
	return filter(o.candidates(), func(s *spot) bool {
		switch {
		case s == chosen || s.encloses(chosen):
			return false
		case s.isTop() || s.isNamedTable():
			return true
		case s.labels != nil: // a list of columns, which describes the records
			return isOneRow
		case s.inElement(): // worth a word only as the bulk of a sole record, and not for an order's lines
			isRecord := chosen.depth <= 1 && s.lineage(func(at *spot) bool { return at.facts })
			return !s.inOneOfMany() && s.count > 1 && 2*s.bytes > chosen.bytes && !s.isAside() && !isRecord
		}
		return isOneRow || !s.isAside() && (!chosen.isTop() || chosen.isAside() || s.bytes > chosen.bytes)
	})
}
