package witness

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"scrim/broker/files"
)

const (
	keyFile       = "key.json"
	folderVersion = 1
)

// A Folder is all that a witness keeps: its key, and the last checkpoint that it cosigned of each log.
type Folder struct {
	Key
	dir    string
	signer note.Signer
}

type storedKey struct {
	V       int    `json:"v"`
	Public  string `json:"public"`
	Private string `json:"private"`
}

// OpenFolder opens a witness's folder. If there is no key, it makes one with the given name or, for "", a random one.
func OpenFolder(dir, name string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, keyFile)
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = makeKey(path, name)
	}
	if err != nil {
		return nil, err
	}
	var stored storedKey
	errStored := json.Unmarshal(text, &stored)
	key, errPublic := ParseKey(stored.Public)
	signer, errPrivate := cosignature.NewSignerForCosignatureV1(stored.Private)
	switch {
	case stored.V > folderVersion:
		return nil, fmt.Errorf("%s has version %d and this Scrim reads %d: upgrade Scrim", path, stored.V, folderVersion)
	case errors.Join(errStored, errPublic, errPrivate) != nil || signer.KeyHash() != key.verifier.KeyHash():
		return nil, fmt.Errorf("%s is damaged; restore the whole folder, or start a new witness in another", path)
	case name != "" && name != key.Name():
		return nil, fmt.Errorf("the witness in %s is named %s, and a key's name cannot change", dir, key.Name())
	}
	return &Folder{key, dir, signer}, nil
}

func makeKey(path, name string) ([]byte, error) {
	if name == "" {
		name = "witness/" + strings.ToLower(rand.Text()[:8])
	}
	private, public, err := note.GenerateKey(rand.Reader, name)
	if err != nil {
		return nil, err
	}
	public, err = cosignature.VKeyToCosignatureV1(public)
	if err != nil || strings.ContainsFunc(name, unicode.IsControl) {
		return nil, errors.New("a witness's name has no spaces and no +, such as audit.example.com/witness")
	}
	text, err := json.Marshal(storedKey{folderVersion, public, private})
	if err != nil {
		return nil, err
	}
	return text, files.Replace(path, text)
}

// checkpointFile returns where the last cosigned checkpoint of a log is.
func (f *Folder) checkpointFile(origin string) string {
	return filepath.Join(f.dir, url.QueryEscape(strings.ReplaceAll(origin, "/", "-"))+".checkpoint")
}
