package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"scrim/test/testbed/product"
)

const surveyOpenAPI = `
openapi: 3.1.0
info: {title: Shop API, version: "1"}
servers: [{url: /v1}]
paths:
  /customers/{customerId}:
    get:
      responses:
        "200": {description: one, content: {application/json: {schema: {type: object, properties: {data: {$ref: "#/components/schemas/Customer"}}}}}}
  /orders/{id}:
    get:
      responses:
        "200": {description: one, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  /orders:
    get:
      parameters: [{name: offset, in: query}, {name: limit, in: query}, {name: customer_id, in: query}]
      responses:
        "200":
          description: a page
          content: {application/json: {schema: {type: object, properties: {results: {type: array, items: {$ref: "#/components/schemas/Order"}}}}}}
components:
  securitySchemes: {token: {type: http, scheme: bearer}}
  schemas:
    Customer:
      allOf:
        - {type: object, properties: {id: {type: integer}, name: {type: [string, "null"]}, login: {type: string, format: email}}}
        - {type: object, properties: {referredBy: {$ref: "#/components/schemas/Customer"}, labels: {type: object}}}
    Order:
      type: object
      properties: {id: {type: integer}, customerId: {type: integer}, total: {type: number}, status: {type: string}}
`

// surveyAPI serves the document and its records, to callers with this Authorization.
func surveyAPI(t *testing.T, authorization string) *httptest.Server {
	const order = `{"id": 9, "customerId": 1, "total": 49.50, "status": "for aoife@example.com"}`
	mux := http.NewServeMux()
	for path, body := range map[string]string{
		"/openapi.yaml":   surveyOpenAPI,
		"/v1/customers/1": `{"data": {"id": 1, "name": "Aoife Byrne", "login": "aoife@example.com", "riskScore": 3}}`,
		"/v1/orders/9":    order,
		"/v1/orders":      `{"results": [` + order + `]}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			switch offset := r.FormValue("offset"); {
			case r.Header.Get("Authorization") != authorization:
				w.WriteHeader(http.StatusUnauthorized)
			case offset != "" && offset != "0":
				fmt.Fprint(w, `{"results": []}`)
			default:
				_, _ = io.WriteString(w, body)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func TestSurveyOpenAPIByURL(t *testing.T) {
	t.Parallel()
	server := surveyAPI(t, "")
	h := surveyInit(t, nil, server.URL+"/openapi.yaml")
	answer := h.Stdio().Must("getRecordWithRelation", `{"entity": {"name": "CUSTOMER"}, "id": 1, "relations": ["orders"]}`)
	answer.Want(t, "relations.orders.0.fields.total", "49.50", "relations.orders.0.fields.customerId", answer.Get("id"))
	surveyHas(t, h.Read("scrim.yaml"), "login: {class: CONTACT, namespace: EMAIL", "status: {class: CONTACT", "parameters: {customerId: customer_id}")

	h.Edit("undeclared: drop", "")
	surveyFindings(t, h, 0, nil, "advice NOT_SAMPLED CUSTOMER.")
	report := surveyFindings(t, h, 1, []string{"--id", "CUSTOMER=1"}, "fault UNCLASSIFIED CUSTOMER.riskScore")
	product.Absent(t, "the draft, answer and report", h.Read("scrim.yaml")+answer.Text+report, "Aoife")
}

func TestSurveyOpenAPIWithCredentials(t *testing.T) {
	t.Parallel()
	server := surveyAPI(t, "Bearer hunter2")
	h := product.NewHome(t, "")
	h.Write("api.yaml", surveyOpenAPI+"security: [{token: []}]\n")
	surveyHas(t, h.Run("init", "api.yaml").Stderr, "--api-url")
	h.Must("init", "api.yaml", "--api-url", server.URL+"/v1")
	surveyHas(t, h.Log(), "Put the token of shop_api in", "was not sampled")
	surveyFindings(t, h, 1, nil)
	h.Write("scrim.shop_api.token.secret", "hunter2\n")
	surveyHas(t, h.Must("call", "getRecord", `{"entity": {"name": "ORDER"}, "id": 9}`), "49.50")
	surveyFindings(t, h, 1, nil, "fault LOOKS_PERSONAL ORDER.status")
}
