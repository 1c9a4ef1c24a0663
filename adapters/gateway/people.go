package gateway

import (
	"net/http"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/tool"
)

var refusalStatuses = map[event.Code]int{
	event.InvalidArguments: http.StatusBadRequest, event.ResultTooLarge: http.StatusRequestEntityTooLarge,
	event.ToolNotPermitted: http.StatusForbidden, event.PurposeNotPermitted: http.StatusForbidden, event.CaseNotPermitted: http.StatusForbidden,
	event.CaseClosed: http.StatusForbidden, event.Paused: http.StatusForbidden, event.BudgetExhausted: http.StatusForbidden,
	event.RateLimited: http.StatusTooManyRequests,
}

// Status returns the HTTP status of a call that the pipeline refused.
func Status(code event.Code) int {
	if status, ok := refusalStatuses[code]; ok {
		return status
	}
	return http.StatusServiceUnavailable
}

// serveMethod serves reveal or conceal, whose arguments and reply are the bodies.
func (e *endpoint) serveMethod(method tool.Method) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		refuse := func(principal string, why *refusal) {
			e.refusals.record(why.code, principal)
			writeRefusal(w, why.status, why.code, why.hint)
		}
		if why := e.site.check(r); why != nil {
			refuse("", why)
			return
		}
		if origin := r.Header["Origin"]; origin != nil && allowOrigin(w, r, origin[0]) {
			return
		}
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		caller, why := e.authenticate(w, r)
		var body []byte
		if why == nil {
			body, why = readBody(w, r)
		}
		if why != nil {
			refuse(caller.Principal, why)
			return
		}
		reply := e.pipeline.Call(r.Context(), pipeline.ClientCall{Caller: caller, Method: method, Arguments: body})
		w.Header().Set("Scrim-Call", reply.Receipt.Call)
		if reply.Code != "" {
			writeRefusal(w, Status(reply.Code), reply.Code, reply.Hint)
			return
		}
		writeJSON(w, http.StatusOK, reply.Body)
	}
}

func writeRefusal(w http.ResponseWriter, status int, code event.Code, hint string) {
	body := appendString([]byte(`{"code":`), code)
	writeJSON(w, status, append(appendString(append(body, `,"message":`...), hint), '}'))
}
