package record

// A Place tells the values of one document apart, also those that are written alike.
type Place uint32

// WithPlaces returns a copy of v in which each value has a Place of its own.
func (v Value) WithPlaces() Value {
	var last Place
	return v.placed(&last)
}

func (v Value) placed(last *Place) Value {
	*last++
	v.place = *last
	if v.nested != nil {
		items := make([]Value, len(v.nested.items))
		for i, item := range v.nested.items {
			items[i] = item.placed(last)
		}
		v.nested = &nested{v.nested.keys, items}
	}
	return v
}

// Place returns where v is in the result of WithPlaces, and 0 if it is from anywhere else.
func (v Value) Place() Place { return v.place }
