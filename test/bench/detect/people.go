package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

var namespaces = map[string]normalise.Namespace{
	"given_name": normalise.PersonFirstName, "first_name": normalise.PersonFirstName, "surname": normalise.PersonLastName,
	"address_1": normalise.Address, "address_2": normalise.Address, "suburb": normalise.Address, "city": normalise.Address,
	"date_of_birth": normalise.DateOfBirth, "dob": normalise.DateOfBirth, "email": normalise.Email,
}

// people compares the records of each person field by field. These sets differ
// only by errors, so nothing that differs by more than case should be reformatted.
func (b *bench) people() error {
	paths, err := filepath.Glob(filepath.Join(b.data, "people", "*.csv"))
	if err != nil {
		return err
	}
	var identical, reformatted, shortened tally
	for _, path := range paths {
		header, groups, err := readPeople(path)
		if err != nil {
			return err
		}
		for _, group := range groups {
			for i, x := range group {
				for _, y := range group[:i] {
					for c := 1; c < len(header); c++ {
						if x[c] == y[c] || x[c] == "" || y[c] == "" {
							continue
						}
						form := normalise.Form{Namespace: namespaces[header[c]]}
						relation := normalise.Relate(x[c], form, y[c], form)
						identical.add(relation == normalise.Identical)
						if !strings.EqualFold(x[c], y[c]) {
							reformatted.add(relation == normalise.Reformatted)
						}
						if shortened.add(relation == normalise.Shortened); relation != normalise.Different {
							b.mistake("%s: %q and %q are %s", header[c], x[c], y[c], relation)
						}
					}
				}
			}
		}
	}
	b.report("differing fields called identical", identical, 0, 0)
	b.report("typing errors called reformatted", reformatted, 0, 0)
	b.report("differing fields called shortened", shortened, 0, 100)
	return nil
}

// readPeople groups rows by their cluster column, or by the N of rec-N-org.
func readPeople(path string) (header []string, groups map[string][][]string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.TrimLeadingSpace = true
	rows, err := reader.ReadAll()
	if err != nil || len(rows) == 0 {
		return nil, nil, err
	}
	groups = map[string][][]string{}
	cluster := slices.Index(rows[0], "cluster")
	for _, row := range rows[1:] {
		person, _, _ := strings.Cut(strings.TrimPrefix(row[0], "rec-"), "-")
		if cluster >= 0 {
			person = row[cluster]
		}
		groups[person] = append(groups[person], row)
	}
	return rows[0], groups, nil
}
