package main

import (
	"database/sql"
	"path/filepath"

	_ "modernc.org/sqlite"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
	"scrim/test/testbed/labelled"
)

// chinook counts false alarms on a music shop's titles, with all its customers' names known.
func (b *bench) chinook() error {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(b.data, "chinook", "Chinook_Sqlite.sqlite")+"?mode=ro")
	if err != nil {
		return err
	}
	defer db.Close()
	names, err := column(db, `SELECT FirstName || ' ' || LastName FROM Customer UNION ALL SELECT FirstName || ' ' || LastName FROM Employee`)
	if err != nil {
		return err
	}
	titles, err := column(db, `SELECT Name FROM Track UNION ALL SELECT Title FROM Album UNION ALL SELECT Name FROM Genre
		UNION ALL SELECT Name FROM Playlist UNION ALL SELECT Name FROM MediaType`)
	if err != nil {
		return err
	}
	addresses, err := column(db, `SELECT Address || ', ' || City FROM Customer`)
	if err != nil {
		return err
	}
	var known detect.Known
	for i, name := range names {
		known.Add(detect.Value{Text: name, Form: normalise.Form{Namespace: normalise.PersonName}, Owner: i, Tag: i})
	}
	var flagged, public tally
	free := score{}
	for _, title := range titles {
		instruction, spans := detect.Instruction(title), b.scanner.Find(nil, title, detect.Unmistakable, &known, -1)
		flagged.add(instruction)
		if public.add(len(spans) > 0); instruction || len(spans) > 0 {
			b.mistake("false alarm in %q", title)
		}
		free.count(labelled.Text{{Text: title}}, func(text string) []detect.Span { return b.scanner.Find(nil, text, detect.Personal, &known, -1) })
	}
	b.report("titles flagged as instructions", flagged, 0, 0)
	b.report("titles changed as PUBLIC", public, 0, 0)
	b.report("words of titles kept as FREE_TEXT", free[""], 0, 100)
	b.report("words of names gone, when not known", b.countGone("The parcel is for ", names), 0, 100)
	b.report("words of addresses gone, when not known", b.countGone("Deliver to ", addresses), 0, 100)
	return nil
}

// countGone ends a sentence with each value, and counts the value's words that are replaced.
func (b *bench) countGone(before string, values []string) tally {
	const label = "VALUE"
	sc := score{}
	for _, value := range values {
		wrong := sc.count(labelled.Text{{Text: before}, {Text: value, Label: label}, {Text: "."}}, b.find)
		if len(wrong) > 0 {
			b.mistake("%q in %q", wrong, value)
		}
	}
	return sc[label]
}

func column(db *sql.DB, query string) (values []string, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
