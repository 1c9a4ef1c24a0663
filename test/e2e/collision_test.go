package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// collidingIDs finds two customers whose short codes are equal in CASE-1. It takes about 1.3 million tries.
func collidingIDs(t *testing.T, h *product.Home) (first, later string) {
	cfg, err := config.Load(h.Path("scrim.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var minter *pseudonym.Minter
	err = node.With(t.Context(), cfg, node.Options{}, func(n *node.Node) error {
		c, err := n.Cases.Open(t.Context(), "CASE-1")
		if err == nil {
			minter = pseudonym.New(c.Key())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	seen := make(map[[8]byte]int, 1<<20)
	for i := 1; ; i++ {
		code := [8]byte([]byte(minter.Identity(pseudonym.Person{Entity: "CUSTOMER", ID: strconv.Itoa(i)}).Handle()))
		if seen[code] != 0 {
			return strconv.Itoa(seen[code]), strconv.Itoa(i)
		}
		seen[code] = i
	}
}

func TestTwoSubjectsNeverShowOneID(t *testing.T) {
	must.HaveTime(t, "a search for a collision")
	h := overseen(t, "")
	first, later := collidingIDs(t, h)
	h.Write("crm.csv", fmt.Sprintf("id,name,email,status\n%s,Ben Okafor,,FIRST\n%s,Mei Tanaka,,LATER\n", first, later))
	h.Write("billing.csv", "id,email\n")

	one, other := h.Stdio(), h.Stdio()
	short := one.Must("getRecord", byID, "CUSTOMER", first).Get("id")
	record := other.Must("getRecord", byID, "CUSTOMER", later)
	long := record.Get("id")
	if len(short) != len("SUBJ-")+8 || long == short || !strings.HasPrefix(long, short) {
		t.Fatalf("the two show %s and %s", short, long)
	}
	one.Close()
	other.Close()

	agent := h.Stdio()
	agent.Must("findRecords", overseenAll).Want(t, "records.*.id", fmt.Sprintf(`[%q,%q]`, short, long))
	for shown, want := range map[string][2]string{short: {first, "FIRST"}, long: {later, "LATER"}, record.Get("fields.name"): {later, "LATER"}} {
		agent.Must("getRecord", byID, "CUSTOMER", shown).Want(t, "fields.status", want[1])
		overseerReport(h, "reidentify", shown).Want(t, "identities.*.id", `["`+want[0]+`"]`)
	}
	overseerReport(h, "audit", "who", "CUSTOMER", first).Want(t, "calls.#", "4")
	overseerReport(h, "audit", "who", "CUSTOMER", later).Want(t, "calls.#", "6")
	h.Audit()
}
