package console

import (
	"net/url"
	"strings"
	"time"
)

// A notice is what a page says of the action that led to it. It travels in a cookie that the page
// removes, so it is shown once: not after Back or a reload, and never because of an address.
type notice struct{ Tone, Text string }

// A noticeName is a key of notices. The step of a task, a request or a case has the notice of its own name.
type noticeName string

const (
	signedOut     noticeName = "signed-out"
	sessionEnded  noticeName = "session-ended"
	sentBefore    noticeName = "sent-before"
	pausedUnknown noticeName = "paused-unknown"
	// mergeNotice follows the name of a step that was taken on a merge.
	mergeNotice noticeName = "-merge"
)

var notices = map[noticeName]notice{
	signedOut:     {"good", "You have signed out."},
	sessionEnded:  {"warn", "Your session has ended. Sign in again to go on."},
	sentBefore:    {"warn", "That form was sent before, so nothing was done this time."},
	pausedUnknown: {"warn", "The pause was saved, but nobody of that name has called. Check the name: the agent that you meant may still be running."},

	"approve" + mergeNotice:  {"good", "Merged. The duplicates now say which record is kept."},
	"reject" + mergeNotice:   {"good", "Saved as not the same. These records will not be offered together again."},
	"withdraw" + mergeNotice: {"good", "Withdrawn. These records can be offered as duplicates again."},

	"propose":  {"good", "The task is open. A second steward must approve it."},
	"assign":   {"good", "The assignment was saved."},
	"approve":  {"good", "Approved."},
	"reject":   {"good", "Rejected."},
	"withdraw": {"good", "Withdrawn. The table shows what is in force now."},
	"ask":      {"good", "Your request is waiting for a second person to approve it."},
	"cancel":   {"good", "Your request was cancelled."},
	"revoke":   {"good", "The approval was revoked. The answer can no longer be collected."},
	"open":     {"good", "The case is open."},
	"amend":    {"good", "The case's terms were saved."},
	"close":    {"good", "The case is closed. Calls in it are refused until it is opened again."},
	"erase":    {"good", "The case was erased. Its pseudonyms can no longer be re-identified."},
	"pause":    {"good", "Paused. Matching calls are refused from now on."},
	"resume":   {"good", "The pause was lifted."},
}

const (
	noticeCookie kind = "notice"
	// noticeTime is how long a browser has to follow the redirect.
	noticeTime = 30 * time.Second
)

func (v *visit) leaveNotice(o outcome) {
	if page, _, _ := strings.Cut(o.Path, "?"); o.Notice != "" {
		v.setCookie(noticeCookie, url.Values{page: {string(o.Notice)}}.Encode(), noticeTime)
	}
}

// takeNotice returns the notice that was left for this page, if any. One for another page is left to that page.
func (v *visit) takeNotice(page string) notice {
	left, _ := url.ParseQuery(v.cookie(noticeCookie)) // what does not parse names no page
	if !left.Has(page) {
		return notice{}
	}
	v.setCookie(noticeCookie, "", -time.Second)
	return notices[noticeName(left.Get(page))]
}
