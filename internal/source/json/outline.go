package json

import "strconv"

// What an outline looks at and keeps, so that its memory does not depend on the document.
const (
	fewElements    = 8
	mostLists      = 1000
	mostLabelBytes = 16 << 20
)

// outline passes one document, and keeps the lists in it that may hold records or name columns.
type outline struct {
	*window
	root  *spot
	lists []*spot
	// tops counts the root's arrays of objects, and unlisted those of them that there was no room for.
	tops, unlisted int
	// crowded says that any list was left out.
	crowded    bool
	labelBytes int
	// unlike is the largest object that seems to hold a table in members of one shape, and not in a list.
	unlike *spot

	// given is the user's path, whose indexes are looked into however high they are. Without
	// one, the outline ends with errStopped once it is clear that the records have begun.
	given *path
	// take, unless nil, passes the root's member number taken, counted from 1, in the outline's place.
	take  func() error
	taken int
}

// trace outlines the array or object at pos. After an error, the outline holds what came before it.
func (o *outline) trace() error {
	o.root = &spot{index: -1, isArray: o.text[o.pos] == '['}
	err := o.pass(o.root)
	o.matchHeaders()
	return err
}

func (o *outline) pass(s *spot) (err error) {
	start := o.offset()
	switch {
	case !s.isArray:
		err = o.each(s.depth, func(name string) error { return o.member(s, name) })
	case s.depth == 1 && o.take != nil && o.root.count == o.taken:
		s.count, s.objects, err = 2, 2, o.take()
	default:
		namesColumns := headerNames[squeezed(s.name)]
		err = o.each(s.depth, func(string) error { return o.element(s, namesColumns, o.offset()-start) })
	}
	s.bytes = o.offset() - start
	if s.isArray {
		o.keep(s)
	} else if s.holdsTableOfMembers() && (o.unlike == nil || s.bytes > o.unlike.bytes) {
		o.unlike = s
	}
	return err
}

func (o *outline) member(s *spot, name string) error {
	s.count++
	s.members.add(name)
	c := o.text[o.pos]
	if c == '{' || c == '[' {
		if len(name) > mostNameBytes && s.depth > 0 {
			return o.skip(s.depth + 1)
		}
		inner := s.child(name, -1, c)
		err := o.pass(inner)
		s.absorb(inner)
		return err
	}
	text, err := o.wholeValue(s.depth + 1)
	o.pos += len(text)
	if name == "majorDimension" && len(text) < 16 {
		s.dimension = string(text)
	}
	if c != 'n' && !s.identified && !isBookkeeping(name) {
		s.facts, s.identified = true, isIdentity(name)
	}
	return err
}

// element passes an element that starts so many bytes into its array.
func (o *outline) element(s *spot, namesColumns bool, into int64) error {
	c, index := o.text[o.pos], s.count
	s.count++
	switch c {
	case '{':
		s.objects++
	case '[':
		s.arrays++
	}
	// An array that is too large to be a field can only be read as the records.
	unmistakable := s.depth == 0 && index > 1 ||
		s.isTop() && o.tops == 0 && o.take == nil && into > int64(o.file.Limits.FieldBytes)
	switch {
	case unmistakable && o.given == nil:
		return errStopped
	case namesColumns && len(s.labels) == index && index < o.file.Limits.Columns && o.labelBytes < mostLabelBytes:
		text, err := o.wholeValue(s.depth + 1)
		if label, ok := labelOf(text); ok {
			s.labels, o.labelBytes = append(s.labels, label), o.labelBytes+len(label)+16
		}
		o.pos += len(text)
		return err
	case s.name == "index" && !s.renumbered:
		text, err := o.wholeValue(s.depth + 1)
		o.pos, s.renumbered = o.pos+len(text), string(text) != strconv.Itoa(index)
		return err
	case c != '{' && c != '[', index >= fewElements && !o.given.hasIndex(index):
		return o.skip(s.depth + 1)
	}
	inner := s.child("", index, c)
	err := o.pass(inner)
	if inner.isArray && inner.count > 0 {
		s.paged, s.width = (s.paged || s.width == 0) && inner.objects == inner.count, max(s.width, inner.count)
	}
	return err
}

func (o *outline) keep(s *spot) {
	if len(s.labels) != s.count {
		s.labels = nil
	}
	if s.isTop() {
		o.tops++
	}
	isRow := s.index >= 0 && (s.depth > 1 || o.root.objects == 0)
	useful := s.objects+s.arrays > 0 || s.labels != nil || s.renumbered || s.count == 0 && s.mayBeEmptyPage()
	switch {
	case isRow || !useful:
	case len(o.lists) < mostLists || s.isTop() && o.tops <= mostLists:
		o.lists = append(o.lists, s)
	case s.isTop():
		o.crowded, o.unlisted = true, o.unlisted+1
	default:
		o.crowded = true
	}
}

// matchHeaders gives each list of rows the list that names its columns.
func (o *outline) matchHeaders() {
	for _, rows := range o.lists {
		if rows.labels != nil || rows.name == "index" || rows.parent == nil {
			continue
		}
		best := 0
		for _, names := range o.lists {
			if fit := rows.fit(names); fit > best {
				rows.header, best = names, fit
			}
		}
		if rows.header == nil {
			continue
		}
		rows.header.describing = true
		for _, index := range o.lists {
			if index.renumbered && index.parent == rows.parent && index.count == rows.count && rows.objects == 0 {
				rows.rowLabels, index.describing = index, true
			}
		}
	}
}

// fit says how surely a list names the columns of these rows: 0 for not at all.
// It must stand beside them or, in another branch of the same object, be as long as they are wide.
func (s *spot) fit(names *spot) int {
	if names.labels == nil {
		return 0
	}
	around := s.around(names)
	beside, asWide := names.parent == s.parent, names.count == s.width && s.objects == 0
	plain := wrapperNames[squeezed(s.name)]
	apart := func(at *spot) bool { return at.index >= 0 && at.depth > around.depth }
	switch {
	case beside && asWide:
		return 4
	case beside && plain && (s.objects > 0 || !hasWord(names.name, asideWords) || names.objects > 0):
		return 2
	case asWide && plain && !names.lineage(apart) && !s.lineage(apart):
		return 3
	}
	return 0
}
