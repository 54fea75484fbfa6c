package grid

// WithoutEachRule calls try once for each rule, while that rule has no weight.
func WithoutEachRule(try func(name string)) {
	withoutEach(startRules, try)
	withoutEach(headerRules, try)
	withoutEach(footerRules, try)
}

func withoutEach[T any](rules []rule[T], try func(name string)) {
	for i, r := range rules {
		rules[i].weight = 0
		try(r.name)
		rules[i] = r
	}
}
