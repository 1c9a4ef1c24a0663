package spec

// Location says where in its source one entry under `records:` lies.
type Location struct {
	Table  string `yaml:"table,omitempty" for:"postgres,mysql,sqlite" doc:"The table or view."`
	Schema string `yaml:"schema,omitempty" for:"postgres,mysql" doc:"The table's schema, if not the connection's own."`
	Query  string `yaml:"query,omitempty" for:"postgres,mysql,sqlite" doc:"A SELECT statement without parameters, read in place of a table."`

	Sheet string `yaml:"sheet,omitempty" for:"file" doc:"The sheet of a workbook; by default, the one that has the declared columns."`

	Path      string            `yaml:"path,omitempty" for:"rest" doc:"The path of one record, with {id} for its key, such as /customers/{id}."`
	Subject   string            `yaml:"subject,omitempty" for:"nats" doc:"The subject on which a service answers with one record."`
	Tool      string            `yaml:"tool,omitempty" for:"mcp" doc:"The tool that returns one record."`
	Arguments map[string]string `yaml:"arguments,omitempty" for:"nats,mcp" doc:"The request's arguments, with {id} for the key; by default, the key under its own name."`
	Envelope  string            `yaml:"envelope,omitempty" for:"rest,nats,mcp" doc:"Where in the reply the record is, such as data.customer."`
	NotFound  string            `yaml:"not-found,omitempty" for:"mcp" doc:"Words by which the tool's message for a missing record is known, such as: not found."`
	Search    *Search           `yaml:"search,omitempty" for:"rest,nats,mcp" doc:"How to list records, for searches and relations."`
}

// Search describes a request that lists records.
type Search struct {
	Path      string            `yaml:"path,omitempty" for:"rest" doc:"The path that lists records, such as /customers."`
	Subject   string            `yaml:"subject,omitempty" for:"nats" doc:"The subject on which a service lists records."`
	Tool      string            `yaml:"tool,omitempty" for:"mcp" doc:"The tool that lists records."`
	Arguments map[string]string `yaml:"arguments,omitempty" for:"nats,mcp" doc:"Arguments sent with every request."`

	Envelope   string            `yaml:"envelope,omitempty" doc:"Where in the reply the list is, such as data.items."`
	Parameters map[string]string `yaml:"parameters,omitempty" doc:"For each field that the source can test for equality, the name of its parameter."`
	Complete   bool              `yaml:"complete,omitempty" doc:"The list gives each record whole and no key twice, so records need not be read again one by one."`

	Paging        Paging `yaml:"paging,omitempty" enum:"none,offset,page,cursor,after,link" doc:"How to get the next page: offset, page, cursor, after, link (the default for REST) or none."`
	PageParameter string `yaml:"page-parameter,omitempty" doc:"The parameter that takes the offset, page number, cursor or last key (default: offset, page, cursor or starting_after)."`
	FirstPage     *int   `yaml:"first-page,omitempty" doc:"The number of the first page; by default Scrim finds out whether it is 0 or 1."`
	SizeParameter string `yaml:"size-parameter,omitempty" doc:"The parameter that takes the size of a page, such as limit."`
	PageSize      int    `yaml:"page-size,omitempty" doc:"The size of page to ask for (default 100)."`
	Next          string `yaml:"next,omitempty" doc:"Where in the reply the next cursor or link is; with paging after, the field of the last record to send (default: the key)."`
	Total         string `yaml:"total,omitempty" doc:"Where in the reply the length of the whole list is, if its name is unusual; none if the reply counts something else."`
}

// Paging is a way to ask for the page after this one.
type Paging string

// The ways of paging.
const (
	PagingNone   Paging = "none"
	PagingOffset Paging = "offset"
	PagingPage   Paging = "page"
	PagingCursor Paging = "cursor"
	PagingAfter  Paging = "after"
	PagingLink   Paging = "link"
)

// Parameter is the default name of the parameter that asks for a page.
func (p Paging) Parameter() string {
	if p == PagingAfter {
		return "starting_after"
	}
	return string(p)
}

// EffectivePaging is the declared way of paging, or else the one that the other settings imply.
func (s Search) EffectivePaging() Paging {
	switch {
	case s.Paging != "":
		return s.Paging
	case s.Next != "" && (s.PageParameter != "" || s.Subject+s.Tool != ""):
		return PagingCursor
	case s.Subject+s.Tool != "":
		return PagingNone
	}
	return PagingLink
}
