package chart

import (
	"strconv"
	"strings"
)

// Percent writes a share, which it never rounds to none or all.
func Percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && share < 0.1:
		return "<0.1%"
	case part < whole && share > 99.9:
		return ">99.9%"
	default:
		return strings.TrimSuffix(strconv.FormatFloat(share, 'f', 1, 64), ".0") + "%"
	}
}

// BarWidth returns how much of its track a share fills, from 0 to 100.
func BarWidth(part, whole int64) float64 { return float64(min(part, whole)*1000/max(whole, 1)) / 10 }
