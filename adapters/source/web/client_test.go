package web

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"scrim/adapters/source/driver"
)

func TestRetryAfterHoldsRequestsForAtMostFifteenMinutes(t *testing.T) {
	const most = 15 * time.Minute
	for header, want := range map[string]time.Duration{
		"899": most - time.Second, "900": most, "901": most, "4294967296": most, "99999999999999999999999": most,
		// A bubble's clock starts at midnight on 1 January 2000.
		"Sat, 01 Jan 2000 00:14:59 GMT": most - time.Second,
		"Sat, 01 Jan 2000 00:15:01 GMT": most,
		"Fri, 31 Dec 9999 23:59:59 GMT": most,
		"Fri, 31 Dec 1999 23:59:59 GMT": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			c, began := new(Client), time.Now()
			if !c.pause(header) {
				t.Errorf("Retry-After %q was ignored", header)
			} else if err := c.wait(t.Context()); err != nil || time.Since(began) != want {
				t.Errorf("Retry-After %q held requests for %v, want %v (%v)", header, time.Since(began), want, err)
			}
		})
	}
}

func TestAReadWithoutTimeToWaitFailsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := new(Client), time.Now()
		c.pause("86400")
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute-time.Second)
		defer cancel()
		if err := c.wait(ctx); !driver.IsLocal(err) || !strings.Contains(err.Error(), "15m0s") || time.Since(began) != 0 {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestOfSeveralRetryAftersTheLastToEndHolds(t *testing.T) {
	for _, headers := range [][2]string{{"60", "1"}, {"10", "59"}} {
		synctest.Test(t, func(t *testing.T) {
			c, began := new(Client), time.Now()
			c.pause(headers[0])
			time.AfterFunc(time.Second, func() { c.pause(headers[1]) }) // the answer to a request already under way
			if err := c.wait(t.Context()); err != nil || time.Since(began) != time.Minute {
				t.Errorf("%v held a read for %v (%v)", headers, time.Since(began), err)
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		c, began := new(Client), time.Now()
		c.pause("60")
		c.pause(began.UTC().Format(http.TimeFormat))
		if err := c.wait(t.Context()); err != nil || time.Since(began) != time.Minute {
			t.Errorf("a shorter pause cut a longer one to %v (%v)", time.Since(began), err)
		}
	})
}
