package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"scrim/adapters/source"
	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/query"
)

const maxDocumentBytes = 64 << 20

// addAPI adds the resources of an OpenAPI document, given by its file or URL.
func (d *draft) addAPI(ctx context.Context, argument string) error {
	document, address, err := loadDocument(ctx, argument)
	if err != nil {
		return err
	}
	server, err := serverOf(document, address, d.apiURL)
	if err != nil {
		return err
	}
	title := baseName(address.Path)
	if document.Info != nil {
		title = cmp.Or(document.Info.Title, title)
	}
	o := d.newOrigin(title, source.Config{Type: spec.REST, URL: server})
	o.settings = []setting{{"url", literal(server)}}
	before := len(d.tables)
	for _, path := range slices.Sorted(maps.Keys(document.Paths.Map())) {
		if t, err := resourceAt(o, document.Paths, path); err != nil {
			d.note("%s: %s was left out: %v", o.name, path, err)
		} else if t != nil {
			d.tables = append(d.tables, t)
		}
	}
	tables := d.tables[before:]
	if len(tables) == 0 {
		return errors.New("describes no GET of one JSON record by its id, such as /customers/{id}; write this source by hand")
	}
	var unsampled error
	if credentials := d.credentials(o, document, document.Paths.Value(tables[0].documented).Get); credentials != nil {
		o.settings, unsampled = append(o.settings, *credentials), errors.New("it needs credentials")
	} else {
		unsampled = o.open(ctx)
	}
	for _, t := range tables {
		if unsampled == nil && t.at.Search != nil {
			if err := t.sampleAPI(ctx); err != nil {
				t.remark("It could not be sampled (" + err.Error() + "), so its classes rest on names alone.")
			}
		}
		t.classify()
		t.review(slices.Values(t.rows))
	}
	if unsampled != nil {
		d.note("%s was not sampled (%v), so its classes rest on names alone; run scrim check once it answers", o.name, unsampled)
	}
	return ctx.Err()
}

func (t *table) sampleAPI(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	rows, err := t.origin.source.Sample(ctx, t.at, query.Layout{}, source.SampleRows)
	if rows != nil {
		t.rows = slices.Collect(rows)
	}
	sampled, _ := classify.Fields(nil, t.rows)
	for _, f := range t.fields {
		if i := slices.IndexFunc(sampled, func(s *classify.Field) bool { return slices.Equal(s.Path, f.Path) }); i >= 0 {
			f.Values = sampled[i].Values
		}
	}
	return err
}

// loadDocument follows a file's references to other files, and none to the network.
func loadDocument(ctx context.Context, argument string) (document *openapi3.T, address *url.URL, err error) {
	loader := openapi3.NewLoader()
	var data []byte
	if address, err = url.Parse(argument); err == nil && address.Host != "" {
		data, err = download(ctx, address)
	} else if strings.Contains(argument, "://") {
		return nil, nil, errors.New("is not a valid URL")
	} else {
		address, loader.IsExternalRefsAllowed, loader.ReadFromURIFunc = &url.URL{Path: argument}, true, openapi3.ReadFromFile
		data, err = os.ReadFile(argument)
	}
	if err != nil {
		return nil, nil, err
	}
	// The library's errors quote the text, which may be records given by mistake.
	if !strings.Contains(string(data), "openapi") {
		return nil, nil, errors.New("is not an OpenAPI 3 document; convert Swagger 2 to OpenAPI 3, and save records as JSON lines (.jsonl)")
	}
	if document, err = loader.LoadFromDataWithPath(data, &url.URL{Path: address.Path}); err != nil {
		return nil, nil, fmt.Errorf("is not a valid OpenAPI 3 document: %w", err)
	}
	return document, address, nil
}

func download(ctx context.Context, address *url.URL) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, driver.Explain(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, driver.Explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d; give the URL of the OpenAPI document itself, or save it to a file", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	if len(data) > maxDocumentBytes {
		return nil, errors.New("is larger than 64 MiB")
	}
	return data, driver.Explain(err)
}

func serverOf(document *openapi3.T, address *url.URL, given string) (string, error) {
	written := "/"
	if len(document.Servers) > 0 {
		written = document.Servers[0].URL
		for name, variable := range document.Servers[0].Variables {
			written = strings.ReplaceAll(written, "{"+name+"}", variable.Default)
		}
	}
	server, err := address.Parse(cmp.Or(given, written))
	if err != nil || server.Host == "" {
		return "", errors.New("does not say where the API is served; add --api-url https://HOST/PATH")
	}
	server.User, server.RawQuery = nil, ""
	return strings.TrimSuffix(server.String(), "/"), nil
}

// credentials returns the setting for the first way of signing in that an
// operation takes, with empty files for the secrets, or nil if it needs none.
func (d *draft) credentials(o *origin, document *openapi3.T, operation *openapi3.Operation) *setting {
	requirements := document.Security
	if operation.Security != nil {
		requirements = *operation.Security
	}
	if len(requirements) == 0 || len(requirements[0]) == 0 || document.Components == nil {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(requirements[0])))
	ref := document.Components.SecuritySchemes[name]
	if ref == nil || ref.Value == nil {
		return nil
	}
	secret := func(what string) string { return scalar(d.keep(o, what, "")) }
	header := func(name, value string) *setting {
		return &setting{"headers", flow(setting{scalar(name), scalar(value)})}
	}
	switch scheme := ref.Value; {
	case scheme.Type == "apiKey" && scheme.In == "query":
		o.settings = nil
		return &setting{"url", scalar(unexpanded(o.live.URL) + "?" + escapeQuery(scheme.Name) + "=" + d.keep(o, "API key", ""))}
	case scheme.Type == "apiKey" && scheme.In == "cookie":
		return header("Cookie", unexpanded(scheme.Name)+"="+d.keep(o, "API key", ""))
	case scheme.Type == "apiKey":
		return header(scheme.Name, d.keep(o, "API key", ""))
	case strings.EqualFold(scheme.Scheme, "basic"):
		return &setting{"basic-auth", flow(setting{"username", secret("user name")}, setting{"password", secret("password")})}
	case scheme.Flows != nil && scheme.Flows.ClientCredentials != nil && strings.HasPrefix(scheme.Flows.ClientCredentials.TokenURL, "http"):
		var scopes []string
		for _, scope := range requirements[0][name] {
			scopes = append(scopes, literal(scope))
		}
		return &setting{"oauth", flow(
			setting{"token-url", literal(scheme.Flows.ClientCredentials.TokenURL)}, setting{"client-id", secret("client id")},
			setting{"client-secret", secret("client secret")}, setting{"scopes", "[" + strings.Join(scopes, ", ") + "]"})}
	}
	return header("Authorization", "Bearer "+d.keep(o, "token", ""))
}
