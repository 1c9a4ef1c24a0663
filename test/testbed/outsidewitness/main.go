// Command outsidewitness serves transparency-dev/witness for one log, so that tests can hold Scrim against a
// witness that others wrote. It is a module of its own, which keeps those dependencies out of Scrim's.
//
//	outsidewitness LOG-KEY
//
// It prints its URL and its public key on one line, and serves until standard input ends.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	cosignature "github.com/transparency-dev/formats/note"
	"github.com/transparency-dev/witness/persistence/inmemory"
	"github.com/transparency-dev/witness/witness"
	"golang.org/x/mod/sumdb/note"
)

func main() {
	logKey := must(note.NewVerifier(os.Args[1]))
	private, public, err := note.GenerateKey(rand.Reader, "outside.example/witness")
	if err != nil {
		log.Fatal(err)
	}
	w := must(witness.New(context.Background(), witness.Opts{
		Persistence: inmemory.New(),
		Signers:     []note.Signer{must(cosignature.NewSignerForCosignatureV1(private))},
		VerifierForLog: func(_ context.Context, origin string) (note.Verifier, bool, error) {
			return logKey, origin == logKey.Name(), nil
		},
	}))
	routes := http.NewServeMux()
	routes.HandleFunc("POST /add-checkpoint", witness.NewHTTPHandler(w).AddCheckpoint)
	server := httptest.NewServer(routes)
	defer server.Close()
	fmt.Println(server.URL, must(cosignature.VKeyToCosignatureV1(public)))
	must(io.Copy(io.Discard, os.Stdin))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
