// Command standards holds Scrim's proofs and its OCSF export against the files
// that the standards' keepers publish, which are not part of this repository.
//
//	go run ./test/bench/audit/standards -rfc6962 DIR -ocsf DIR
//
// The first folder has the test data of github.com/transparency-dev/merkle as
// inclusion.jsonl, consistency.jsonl and tree.json. The second is a checkout of
// github.com/ocsf/ocsf-schema.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
)

func main() {
	proofs := flag.String("rfc6962", "", "the folder of RFC 6962 test data")
	schema := flag.String("ocsf", "", "the folder of the OCSF schema")
	flag.Parse()
	var err error
	if *proofs == "" && *schema == "" {
		err = errors.New("give -rfc6962, -ocsf or both")
	}
	if *proofs != "" {
		err = errors.Join(checkRoots(*proofs), checkProofs(*proofs))
	}
	if *schema != "" {
		err = errors.Join(err, checkOCSF(context.Background(), *schema))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
