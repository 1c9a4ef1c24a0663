package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Durability says how Scrim knows that the broker syncs each write before it
// acknowledges it. NATS does not by default, and hides the setting from
// ordinary clients.
type Durability string

// The ways of knowing.
const (
	OwnServer Durability = "embedded" // Scrim set it
	Verified  Durability = "verified" // the servers said so at start-up
	Asserted  Durability = "asserted" // the configuration says so
)

const (
	// reportSubject reaches every server, where the system account exports it to Scrim's.
	reportSubject = "$SYS.REQ.SERVER.PING.JSZ"
	reportTimeout = 2 * time.Second
	maxReport     = 1 << 20

	syncSetting = "sync_interval: always"
)

// Durability returns how the broker's syncing is known, for the audit log.
func (b *Broker) Durability() Durability { return b.durability }

// A report is what matters here of one server's JetStream status.
type report struct {
	ID     string `json:"server_id"`
	Config struct {
		SyncAlways bool `json:"sync_always"`
	} `json:"config"`
	Disabled bool `json:"disabled"`
	Cluster  struct {
		Size int `json:"cluster_size"`
	} `json:"meta_cluster"`

	name string // for messages
}

// checkDurability takes the servers' word over the operator's. It lets a
// minority of a cluster be down, or no process could start during an outage.
func (b *Broker) checkDurability(ctx context.Context) (Durability, error) {
	config := b.options.Config
	if config.AssumeSyncAlways && len(config.Monitor) == 0 {
		return Asserted, nil
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	var reports []report
	if len(config.Monitor) > 0 {
		reports = b.askMonitors(ctx)
	} else {
		reports = b.askServers(ctx)
	}
	size, heard := 1, map[string]bool{}
	for _, r := range reports {
		if r.Disabled {
			continue
		}
		if !r.Config.SyncAlways {
			return "", fmt.Errorf("%w: %s acknowledges writes before they are on disk: put %q in its jetstream block and restart it", ErrUnsafe, r.name, syncSetting)
		}
		size, heard[r.ID] = max(size, r.Cluster.Size), true
	}
	listed := len(config.Monitor) == 0 || len(config.Monitor) >= size
	switch {
	case listed && heard[b.conn.ConnectedServerId()] && len(heard) > size/2:
		if len(heard) < size {
			b.log.Warn().Int("unchecked", size-len(heard)).Msg("some broker servers did not report whether they sync each write")
		}
		return Verified, nil
	case config.AssumeSyncAlways:
		return Asserted, nil
	}
	return "", fmt.Errorf("%w: cannot tell whether every server has %q (%d answered): "+
		"list each one's monitoring URL, such as http://host:8222, in broker.monitor; "+
		"or export %s to Scrim's account; or check it yourself and set broker.assume-sync-always: true", ErrUnsafe, syncSetting, len(heard), reportSubject)
}

// askServers collects reports over the connection itself.
func (b *Broker) askServers(ctx context.Context) (reports []report) {
	replies, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return nil
	}
	defer replies.Unsubscribe() //nolint:errcheck // it ends with the connection otherwise
	if b.conn.PublishRequest(reportSubject, replies.Subject, nil) != nil {
		return nil
	}
	for heard, size := 0, 1; heard < size; {
		var reply struct {
			Server struct {
				Name string `json:"name"`
			} `json:"server"`
			Data *report `json:"data"`
		}
		m, err := replies.NextMsgWithContext(ctx)
		if err != nil || json.Unmarshal(m.Data, &reply) != nil || reply.Data == nil {
			break
		}
		if !reply.Data.Disabled {
			reply.Data.name = "server " + reply.Server.Name
			reports, heard, size = append(reports, *reply.Data), heard+1, max(size, reply.Data.Cluster.Size)
		}
	}
	return reports
}

// askMonitors collects the reports of the monitoring ports that answer.
func (b *Broker) askMonitors(ctx context.Context) (reports []report) {
	transport := &http.Transport{TLSClientConfig: &tls.Config{}, DisableKeepAlives: true}
	if roots := b.conn.Opts.RootCAsCB; roots != nil {
		transport.TLSClientConfig.RootCAs, _ = roots() // the connection has read them already
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for i, base := range b.options.Config.Monitor {
		asking.Go(func() {
			r, err := askMonitor(ctx, transport, base)
			if err != nil {
				b.log.Warn().Err(err).Int("entry", i+1).Msg("a URL in broker.monitor gave no report")
				return
			}
			r.name = fmt.Sprintf("the server at entry %d of broker.monitor", i+1)
			mu.Lock()
			defer mu.Unlock()
			reports = append(reports, r)
		})
	}
	asking.Wait()
	return reports
}

// askMonitor follows no redirect, and its errors do not quote the URL.
func askMonitor(ctx context.Context, transport http.RoundTripper, base string) (r report, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(base, "/")+"/jsz", nil)
	if err != nil {
		return r, errors.New("it is not a URL")
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if json.UnmarshalRead(io.LimitReader(response.Body, maxReport), &r) != nil || r.ID == "" {
		return r, errors.New("it is not a NATS monitoring port")
	}
	return r, nil
}
