package source

// A row near the limit must be held in a few copies at most, and append would leave several times its size as garbage.

// Room returns the size for a buffer that holds so many bytes of an unfinished row, and is full.
// It goes up in long strides, since each leaves its predecessor as garbage, and stops at the most that a row needs.
func Room(held, most int) int {
	if held > most/8 {
		return max(held, most)
	}
	return 4 * held
}

// Extend appends to an unfinished row, and grows it as Room says.
func Extend(row, more []byte, most int) []byte {
	if len(row)+len(more) > cap(row) {
		row = append(make([]byte, 0, Room(len(row), most)+len(more)+min(len(more), OutsizedBytes)), row...)
	}
	return append(row, more...)
}

// Spare returns scratch if it has room for so many more bytes, and otherwise an empty
// buffer that has. Nothing is copied: the cells that point into the old one keep it.
func Spare(scratch []byte, bytes int) []byte {
	if cap(scratch)-len(scratch) >= bytes {
		return scratch
	}
	return make([]byte, 0, max(bytes, min(2*cap(scratch), OutsizedBytes)))
}
