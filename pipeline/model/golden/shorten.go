package golden

// Shorten cuts every list of the Set for which the caller set no limit to a share of the longest such
// list, which is between 0 and 1. It leaves at least one record of a page, and reports whether it cut anything.
func (s *Set) Shorten(share float64) bool {
	longest := 0
	s.eachList(s.Roots, func(r *Related) { longest = max(longest, len(r.Nodes)) })
	page := max(len(s.Roots), len(s.Figures))
	if s.Unlimited && page > 1 {
		kept := max(1, min(page-1, int(share*float64(page))))
		s.Roots, s.Figures = s.Roots[:min(kept, len(s.Roots))], s.Figures[:min(kept, len(s.Figures))]
		s.Next, s.Shortened = s.Offset+kept, true
		return true
	}
	kept := min(longest-1, int(share*float64(longest)))
	s.eachList(s.Roots, func(r *Related) { r.Nodes = r.Nodes[:min(max(kept, 0), len(r.Nodes))] })
	s.Shortened = s.Shortened || longest > 0
	return longest > 0
}

// eachList visits the lists of related records that have no limit, each before those inside it.
func (s *Set) eachList(nodes []Node, visit func(*Related)) {
	for _, node := range nodes {
		for i := range node.Relations {
			if node.Relations[i].Unlimited {
				visit(&node.Relations[i])
			}
			s.eachList(node.Relations[i].Nodes, visit)
		}
	}
}

// Shown reports for each subject whether some node leads to it.
func (s *Set) Shown() []bool {
	shown := make([]bool, len(s.Subjects))
	var visit func([]Node)
	visit = func(nodes []Node) {
		for _, node := range nodes {
			shown[node.Subject] = true
			for _, ends := range node.Paths {
				for _, end := range ends {
					shown[end] = true
				}
			}
			for _, related := range node.Relations {
				visit(related.Nodes)
			}
		}
	}
	visit(s.Roots)
	return shown
}
