package witness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"scrim/audit/tree"
)

// Config names a witness that is to cosign the log.
type Config struct {
	URL string `yaml:"url" doc:"The witness's address, without /add-checkpoint."`
	Key string `yaml:"key" doc:"The witness's public key, NAME+HASH+KEY, as scrim witness key prints it."`
}

// A Client asks one witness for cosignatures.
type Client struct {
	Key
	url string
}

// NewClient checks a witness's configuration, and returns its client.
func NewClient(config Config) (Client, error) {
	u, err := url.Parse(config.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Client{}, errors.New("url must start with https:// or http:// and name a host")
	}
	key, err := ParseKey(strings.TrimSpace(config.Key))
	if err != nil {
		return Client{}, fmt.Errorf("key: %w", err)
	}
	if !strings.HasSuffix(u.Path, submitPath) {
		u = u.JoinPath(submitPath)
	}
	return Client{key, u.String()}, nil
}

// Why a witness gave no cosignature. After any other error, it may well give one when it is asked again.
var (
	// ErrDiverged means that the log does not extend what the witness has cosigned.
	ErrDiverged = errors.New("it has cosigned another history of this log")
	// ErrRejected means that the witness, or its entry in the configuration, is not set up for this log.
	ErrRejected = errors.New("it does not cosign this log")
)

// An AheadError says that the witness has cosigned a larger tree than the one that it was sent.
type AheadError struct{ Size int64 }

func (e AheadError) Error() string { return fmt.Sprintf("it has cosigned %d events", e.Size) }

// maxTries is how often one submission starts again from the size that the witness names.
const maxTries = 4

// httpClient follows no redirect: checkpoints go only where the configuration says.
var httpClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Submit returns c with the witness's cosignature. old is the size that the witness is thought to have
// cosigned last, and prove returns the proof that c extends the tree of a smaller size.
func (w Client) Submit(ctx context.Context, c tree.Checkpoint, old int64, prove func(old int64) ([]tree.Hash, error)) (tree.Checkpoint, error) {
	r := request{old: old, note: c.Note}
	for range maxTries {
		var err error
		if r.proof = nil; r.old > c.Size {
			return c, AheadError{r.old}
		} else if r.old > 0 && r.old < c.Size {
			r.proof, err = prove(r.old)
		}
		if err != nil {
			return c, fmt.Errorf("prove that the log extends its first %d events: %w", r.old, err)
		}
		status, body, err := w.post(ctx, r)
		if err != nil {
			return c, err
		}
		if status == http.StatusOK {
			return w.accept(c, body)
		}
		held, err := strconv.ParseUint(strings.TrimSpace(body), 10, 63)
		if status != http.StatusConflict || err != nil || int64(held) == r.old {
			return c, refusal(status, r.old)
		}
		r.old = int64(held)
	}
	return c, errors.New("its last checkpoint keeps changing")
}

func (w Client) post(ctx context.Context, r request) (status int, body string, err error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, strings.NewReader(r.String()))
	if err != nil {
		return 0, "", errors.Unwrap(err)
	}
	post.Header.Set("Content-Type", "text/plain; charset=utf-8")
	response, err := httpClient.Do(post)
	if errors.Is(err, context.DeadlineExceeded) {
		return 0, "", errors.New("it did not answer in time")
	} else if err != nil {
		return 0, "", errors.Unwrap(err) // without the URL, which can hold a secret
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	return response.StatusCode, string(text), err
}

// accept adds to c the one line of an answer that is the witness's cosignature.
func (w Client) accept(c tree.Checkpoint, answer string) (tree.Checkpoint, error) {
	n, err := note.Open([]byte(c.Note+answer), note.VerifierList(w.verifier))
	if err != nil || !strings.HasPrefix(c.Note, n.Text) {
		return c, fmt.Errorf("%w: its answer has no cosignature by the configured key", ErrRejected)
	}
	c.Note += fmt.Sprintf("— %s %s\n", n.Sigs[0].Name, n.Sigs[0].Base64)
	return c, nil
}

// refusal explains a status. It never quotes the answer, which is a stranger's text.
func refusal(status int, old int64) error {
	switch {
	case status == http.StatusUnprocessableEntity || status == http.StatusConflict: // the latter in the protocol's earlier text
		return fmt.Errorf("%w, which differs within the first %d events", ErrDiverged, old)
	case status == http.StatusNotFound || status == http.StatusForbidden:
		return fmt.Errorf("%w (status %d): check its url, and give it the key that `scrim audit key --for-witness` prints", ErrRejected, status)
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("it answered with status %d", status)
	}
	return fmt.Errorf("%w (status %d)", ErrRejected, status)
}
