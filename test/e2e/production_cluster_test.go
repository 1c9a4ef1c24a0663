//go:build unix

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"scrim/audit/journal"
	"scrim/test/testbed/cluster"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// One cluster serves all steps, because starting it takes most of the time.
func TestMovingToTheShippedCluster(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t)
	old, server, reply := backedUp(t)
	server.Stop()
	operator := overseenWith(t, c.Section("operator"))
	operator.Must("restore", old.Path("backup"), "--keyring", old.Path("keys.json"))
	machine := func(user, holder string) *product.Home {
		operator.Must("keys", "copy", holder, holder+".json")
		return overseenWith(t, strings.Replace(c.Section(user), "{", "{keyring: "+operator.Path(holder+".json")+", ", 1))
	}
	serving, auditor := machine("serve", "gateway"), machine("auditor", "auditor")

	log := must.Get(must.Get(jetstream.New(c.Connect("operator"))).Stream(t.Context(), journal.EventStream))
	if log.CachedInfo().Config.Compression != jetstream.NoCompression {
		t.Error("the log is compressed on a cluster, where a crash can spoil it")
	}

	// The move keeps everything, and survives the loss of the server that took it in.
	leader := c.Leader(journal.EventStream)
	leader.Stop()
	carriesOn(t, operator, old, reply)
	leader.Start()
	c.AwaitWhole()

	// The serving account is enough for jobs, effects, bodies over the broker's limit and the console's actions.
	serving.Write("crm.csv", serving.Read("crm.csv")+"big,Ann Lee,ann@old.example,"+strings.Repeat("x ", 700_000)+"\n")
	serving.Edit("entities:", "# another configuration, so another lane\nregion: IE\nentities:")
	agent := serving.Stdio()
	agent.Must("getRecord", byID, "CUSTOMER", "big")
	collect(agent, agent.Must("findRecords", `{"entity": "CUSTOMER", "fields": ["name"], "execution": {"mode": "ASYNC"}}`)).Want(t, "state", "DONE")
	serving.Must("task", "reject", agent.Must("proposeChange",
		`{"entity": "CUSTOMER", "id": "cust-4472", "changes": [{"field": "status", "value": "X"}]}`).Get("taskId"))
	serving.Must("resume", "--case", "CASE-9")
	product.Absent(t, "the serving process's log", serving.Log(), "Permissions Violation")
	failsSaying(serving, 2, "whole keyring", "backup", "backup", "--keyring", "keys.json")
	failsSaying(serving, 2, "sign", "serve", "--stages", "signer")

	// An auditor reads and checks the log, and can do nothing else.
	auditor.Audit()
	if log := auditor.Must("audit", "log", "--json"); !strings.Contains(log, `"durability":"verified"`) {
		t.Errorf("the log does not say how the broker's syncing is known:\n%s", log)
	}
	product.Absent(t, "the auditor's log", auditor.Log(), "Permissions Violation")
	product.Absent(t, "the auditor's keyring", operator.Read("auditor.json"), "envelopes", "wrapping", "checkpoints", "tokens")
	failsSaying(auditor, 2, "does not let this user", "pause")

	destructive := []string{"$JS.API.STREAM.PURGE.", "$JS.API.STREAM.UPDATE.", "$JS.API.STREAM.DELETE.", "$JS.API.STREAM.MSG.DELETE."}
	for _, stream := range []string{journal.EventStream, journal.TreeStream} {
		for _, operation := range destructive {
			denied(t, c, "serve", operation+stream)
			denied(t, c, "auditor", operation+stream)
		}
	}
	denied(t, c, "serve", "scrim.audit.pruned")
	for _, subject := range []string{"scrim.audit.writer.x", "scrim.tree.checkpoint", "scrim.call.x.fetch", "$JS.API.STREAM.MSG.GET.SCRIM_INDEX"} {
		denied(t, c, "auditor", subject)
	}

	failsSaying(overseenWith(t, strings.Replace(c.Section("serve"), "replicas: 3, ", "", 1)), 2, "set broker.replicas to 3", "serve")

	// A cluster's backup restores on a laptop.
	operator.Must("backup", "backup", "--keyring", "keys.json")
	laptop := overseenWith(t, "")
	laptop.Must("restore", operator.Path("backup"), "--keyring", operator.Path("keys.json"))
	overseerReport(laptop, "reidentify", reply.Get("id")).Want(t, "identities.0.id", "cust-4471")

	js, err := jetstream.New(c.Connect("operator"))
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.Stream(t.Context(), journal.EventStream)
	if err != nil {
		t.Fatal(err)
	}
	settings := stream.CachedInfo().Config
	settings.MaxAge = 365 * 24 * time.Hour
	if _, err := js.UpdateStream(t.Context(), settings); err != nil || settings.Replicas != 3 {
		t.Fatal(settings.Replicas, err)
	}
	failsSaying(serving, 2, "on stream SCRIM_AUDIT, set max_age to 0s", "serve")
}

func denied(t *testing.T, c *cluster.Cluster, user, subject string) {
	t.Helper()
	conn := c.Connect(user)
	defer conn.Close()
	// The server's complaint comes before its answer to the flush.
	if err := errors.Join(conn.Publish(subject, nil), conn.FlushTimeout(time.Minute), conn.LastError()); !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("%s may publish to %s: %v", user, subject, err)
	}
}
