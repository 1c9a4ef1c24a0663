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

	Paging        Paging `yaml:"paging,omitempty" enum:"none,offset,page,cursor,link" doc:"How to get the next page: offset, page, cursor, link (the default for REST) or none."`
	PageParameter string `yaml:"page-parameter,omitempty" doc:"The parameter that takes the offset, page number or cursor (default: offset, page or cursor)."`
	SizeParameter string `yaml:"size-parameter,omitempty" doc:"The parameter that takes the size of a page, such as limit."`
	PageSize      int    `yaml:"page-size,omitempty" doc:"The size of page to ask for (default 100)."`
	Next          string `yaml:"next,omitempty" doc:"Where in the reply the next cursor or link is; a link is otherwise read from the Link header."`
}

// Paging is a way to ask for the page after this one.
type Paging string

// The ways of paging.
const (
	PagingNone   Paging = "none"
	PagingOffset Paging = "offset"
	PagingPage   Paging = "page"
	PagingCursor Paging = "cursor"
	PagingLink   Paging = "link"
)
